/* Folders as inputs. Each stands for the traces in it, in the order of the numbers in their names.
 */
#ifndef VS_BATCH_FOLDERS_H
#define VS_BATCH_FOLDERS_H

#include <vramsim/store.h>

#include "base/array.h"
#include "batch/batch.h"

typedef struct vs_file_batch {
    vs_batch batch; /* with no folder among its inputs */
    VS_ARRAY(vs_input) inputs;
    VS_ARRAY(char *) paths;
} vs_file_batch;

bool vs_input_is_folder(const vs_input *input);

/* Files whose names differ only in their digits are of one kind. A kind is passed over if none of
 * it is a trace; so a log is, but a damaged rank stays, to be named when it is read. Clear `files`
 * afterwards, whatever the status. */
vs_status vs_batch_list_files(const vs_batch *batch, vs_file_batch *files, vs_error *error);
void vs_file_batch_clear(vs_file_batch *files);

#endif
