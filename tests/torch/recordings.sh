#!/usr/bin/env bash
# The torch model against a real GPU: each recording's addresses, and PyTorch's own counters.
# shellcheck source=tests/support/tap.sh
source "$SOURCE_DIR/tests/support/tap.sh"

counters='[.status, .peak_reserved, .peak_allocated, .peak_active, .peak_requested,
    .peak_inactive_split, .device_allocs, .device_frees, .retries, .final_reserved] | join("\t")'

# The one prediction that the driver's choice of addresses moves; its range must still hold it.
depends_on_addresses=llama-generate.pow2

check_recording() {
    local file=$1
    is "$name: every allocation is at its recorded address" \
        "$(query '.checks[0] | [.matched, .first_mismatch]' validate "$file" "${flags[@]}")" \
        "[$allocations,null]"
    is "$name: every counter is PyTorch's" \
        "$(query ".runs[0] | $counters" replay "$file" "${flags[@]}")" "$status"$'\t'"$figures"
    is "$name: recorded finds the settings and the room by itself" \
        "$(query '.runs[0].fidelity' replay "$file" -p recorded)" exact
}

check_prediction() {
    local file=$1 peak=${figures%%$'\t'*}
    query '.runs[0]' replay "$file" "${flags[@]}" >run.json
    if ((limit || capacity)); then
        is "$name: whether it fits is predicted" "$(jq -r .status run.json)" "$status"
    elif [[ $name == "$depends_on_addresses" ]]; then
        is "$name: the peak is within the predicted range" \
            "$(jq ".peak_reserved_range | .[0] <= $peak and $peak <= .[1]" run.json)" true
    else
        is "$name: the peak is predicted to the byte" "$(jq .peak_reserved run.json)" "$peak"
    fi
}

while IFS=$'\t' read -r workload label settings limit capacity complete status allocations figures; do
    [[ $complete == yes && $label != async ]] || continue
    name=$workload.$label
    flags=(-p torch@2.11)
    [[ $settings == - ]] || flags=(-p "torch@2.11,$settings")
    ((limit == 0)) || flags+=(--limit "$limit")
    ((capacity == 0)) || flags+=(--capacity "$capacity")

    own=$TRACES/${name%.default}.pickle.zst
    default=$TRACES/$workload.pickle.zst
    if [[ -f $own ]]; then check_recording "$own"; fi
    if [[ -f $default && $label != default ]]; then check_prediction "$default"; fi
done < <(tail -n +2 "$TRACES/counters.tsv")

finish
