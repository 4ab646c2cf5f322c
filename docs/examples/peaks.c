/* Prints the peak reserved bytes of a trace's first GPU under each policy named.
 *
 *     cc peaks.c -o peaks $(pkg-config --cflags --libs vramsim)
 *     ./peaks snapshot.pickle recorded torch,expandable_segments:True
 */
#include <inttypes.h>
#include <stdio.h>

#include <vramsim.h>

static vs_status print_peak(const vs_trace *trace, const char *policy, vs_error *error)
{
    vs_run *run;
    VS_TRY(vs_replay(trace, &(vs_replay_options){.policy = policy}, &run, error));
    printf("%s: %" PRIu64 " MiB, %s\n", run->policy, run->metrics.peak_reserved / VS_MIB,
           vs_fidelity_name(run->fidelity));
    vs_run_free(run);
    return VS_OK;
}

int main(int count, char **arguments)
{
    if (count < 3) {
        (void)fputs("usage: peaks TRACE POLICY...\n", stderr);
        return 2;
    }
    vs_error error;
    vs_trace *trace;
    vs_status status = vs_trace_open(arguments[1], &trace, &error);
    for (int i = 2; status == VS_OK && i < count; i++)
        status = print_peak(trace, arguments[i], &error);
    vs_trace_free(trace);
    if (status != VS_OK)
        (void)fprintf(stderr, "peaks: %s\n", error.message);
    return status != VS_OK;
}
