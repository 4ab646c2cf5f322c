libinternal_la_SOURCES += \
	policies/bfc.c \
	policies/blocks/backing.c \
	policies/blocks/backing.h \
	policies/blocks/block.c \
	policies/blocks/block.h \
	policies/blocks/free_set.c \
	policies/blocks/free_set.h \
	policies/blocks/regions.c \
	policies/blocks/regions.h \
	policies/blocks/stream_sets.c \
	policies/blocks/stream_sets.h \
	policies/cuda_async.c \
	policies/cuda_async.h \
	policies/cuda_malloc.c \
	policies/paged/loans.c \
	policies/paged/paged.c \
	policies/paged/paged.h \
	policies/paged/pages.c \
	policies/paged/views.c \
	policies/rmm_pool.c \
	policies/torch/adopt.c \
	policies/torch/canonical.c \
	policies/torch/describe.c \
	policies/torch/expandable.c \
	policies/torch/ladder.c \
	policies/torch/pending.c \
	policies/torch/place.c \
	policies/torch/releasable.c \
	policies/torch/release.c \
	policies/torch/restore.c \
	policies/torch/settings.c \
	policies/torch/settings.h \
	policies/torch/sides.h \
	policies/torch/torch.c \
	policies/torch/torch.h \
	policies/torch/traits.c \
	policies/torch/traits.h

EXTRA_DIST += policies/bundled.def
