/* The command line: what a command is, and what all commands share.
 *
 * To add a command, define its vs_command in a file of its own and list it in commands.def.
 */
#ifndef VS_CLI_CLI_H
#define VS_CLI_CLI_H

#include <vramsim.h>

#include "base/array.h"
#include "base/buffer.h"
#include "base/number.h"

enum {
    VS_EXIT_DONE = 0,
    VS_EXIT_CHECK_FAILED = 1,
    VS_EXIT_BAD_INPUT = 2,
    VS_EXIT_ENVIRONMENT = 3
};

/* A flag is known by its address, so a command can define its own. */
typedef struct vs_flag {
    const char *name;  /* without the dashes */
    char letter;       /* 0 if it has no short form */
    const char *value; /* what the help calls its value; NULL if it takes none */
    const char *help;
} vs_flag;

extern const vs_flag vs_flag_help;

/* Every command but those with `wraps_command` takes these. */
extern const vs_flag vs_flag_format, vs_flag_db, vs_flag_no_db, vs_flag_gpu, vs_flag_jobs;

/* A command lists those of these that it takes. */
extern const vs_flag vs_flag_policy, vs_flag_capacity, vs_flag_limit, vs_flag_total_memory,
    vs_flag_device, vs_flag_touch, vs_flag_profile, vs_flag_check, vs_flag_what_if, vs_flag_output,
    vs_flag_label, vs_flag_name;

#define VS_LIMIT_FLAGS &vs_flag_capacity, &vs_flag_limit, &vs_flag_total_memory
#define VS_DEVICE_FLAGS &vs_flag_device, &vs_flag_touch, &vs_flag_profile

/* Shared flags that a command accepts, but has no use for. Its help leaves them out. */
enum {
    VS_IGNORES_DB = 1,
    VS_IGNORES_NO_DB = 2,
    VS_IGNORES_DATABASE = VS_IGNORES_DB | VS_IGNORES_NO_DB,
    VS_IGNORES_GPU = 4,
    VS_IGNORES_JOBS = 8
};

typedef struct vs_cli vs_cli;

#define VS_MANY SIZE_MAX

typedef struct vs_command {
    const char *name;
    const char *summary;         /* one line */
    const char *operands;        /* as the usage line shows them; '\n' separates other forms */
    const char *description;     /* lines of at most 80 columns */
    const char *example;         /* lines of shell */
    const vs_flag *const *flags; /* ends with NULL; may be NULL */
    size_t fewest_operands;
    size_t most_operands;
    unsigned ignores;   /* VS_IGNORES_ bits */
    bool wraps_command; /* its flags end at the first operand, which starts another command */
    bool reads_pipe;    /* with no operand, a redirected standard input is one */
    bool speaks_tap;
    bool draws; /* its HTML has plots, and it writes SVG too */
    vs_output_format usual_format;

    /* A failure is printed from cli->error and sets the exit status. */
    vs_status (*run)(vs_cli *cli);
} vs_command;

typedef struct vs_given {
    const vs_flag *flag;
    const char *value;
} vs_given;

struct vs_cli {
    const vs_command *command;
    VS_ARRAY(vs_given) given;
    VS_ARRAY(char *) operands; /* followed by NULL */

    /* From the shared flags. */
    vs_output_format format;
    vs_batch batch;    /* with each operand as an input, and no `on_failure` */
    char *plugin_path; /* these two for the batch to point to */
    vs_profile profile;

    vs_error error;
    int exit_status;
};

/* main.c */
const vs_command *vs_command_at(size_t index);

/* arguments.c. `arguments` start with the name of the command, and end with NULL. */
vs_status vs_cli_parse(vs_cli *cli, char **arguments);
void vs_cli_clear(vs_cli *cli);

/* Flag `index` of a command, the shared ones last; NULL past the end. */
const vs_flag *vs_command_flag(const vs_command *command, size_t index);

bool vs_cli_has(const vs_cli *cli, const vs_flag *flag);

/* The value that the flag was last given, or NULL. */
const char *vs_cli_value(const vs_cli *cli, const vs_flag *flag);

/* Each value of a flag that can be repeated; NULL past the last. */
const char *vs_cli_value_at(const vs_cli *cli, const vs_flag *flag, size_t index);
size_t vs_cli_count(const vs_cli *cli, const vs_flag *flag);

/* All of them, as a list for the caller to free. NULL if the host is out of memory. */
const char **vs_cli_values(const vs_cli *cli, const vs_flag *flag);

/* These leave the result alone if the flag was not given. */
vs_status vs_cli_size(vs_cli *cli, const vs_flag *flag, uint64_t *size);
vs_status vs_cli_integer(vs_cli *cli, const vs_flag *flag, uint64_t most, uint64_t *value);

/* Finds `word` among `choices`, which end with NULL. */
vs_status vs_cli_choose(vs_cli *cli, const vs_flag *flag, const char *word,
                        const char *const *choices, size_t *index);

#define vs_cli_usage(cli, ...) vs_fail(&(cli)->error, VS_BAD_INPUT, __VA_ARGS__)

/* flags.c: reads the shared flags into `cli`. */
vs_status vs_cli_read_shared(vs_cli *cli);

/* NULL with --no-db. */
const char *vs_cli_database(const vs_cli *cli);
vs_status vs_cli_open_store(vs_cli *cli, vs_store_mode mode, vs_store **store);

/* protect.c: refuses an output that is the database, a file that a flag names, or one of the first
 * `input_count` operands. */
vs_status vs_cli_protect_inputs(vs_cli *cli, size_t input_count, const char *output);

/* job.c. If the operands are a job, a rank that fails is reported and the others go on. */
bool vs_cli_is_job(vs_cli *cli);

/* Frees the job. `top` is as in vs_job_document. */
vs_status vs_cli_print_job(vs_cli *cli, vs_job *job, size_t top);

/* help.c */
vs_status vs_cli_help(vs_cli *cli);

/* output.c */

/* Writes to the file named by -o, atomically, or else to standard output. */
vs_status vs_cli_write(vs_cli *cli, const vs_buffer *bytes);

/* If `status` is VS_OK, renders the document, which may be NULL, in the chosen format and writes
 * it. Frees the document either way, and returns the outcome of the whole. */
vs_status vs_cli_print(vs_cli *cli, vs_document *document, vs_status status);

/* For vs_batch.on_failure: vs_cli_report. */
void vs_cli_on_failure(void *cli, const vs_error *error);

/* A line on standard error. */
VS_PRINTF(1, 2) void vs_cli_note(const char *format, ...);

/* Prints a failure that does not end the command, and raises the exit status to match. */
void vs_cli_report(vs_cli *cli, vs_status status, const vs_error *error);

/* progress.c: a line on standard error, if that is a terminal and the work takes a while. */
void vs_progress_install(vs_cli *cli);
void vs_progress_erase(void);

#endif
