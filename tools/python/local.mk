# The public headers as cffi reads them: no macros, attributes, inline functions or system headers.
pythonhelperdir = $(pkglibexecdir)/python
pythonhelper_DATA = tools/python/declarations.h
CLEANFILES += $(pythonhelper_DATA)

tools/python/declarations.h: $(include_HEADERS) $(pkginclude_HEADERS)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	$(CC) -E -std=c11 '-D__attribute__(x)=' -I$(srcdir)/src/include -o $@.all \
		$(srcdir)/src/include/vramsim.h && \
	$(AWK) '/^#/ { is_ours = /include\/vramsim(\/[a-z_]*)?\.h"/; next } \
		/^static inline/ { is_inline = 1 } \
		is_ours && NF && !is_inline { print } \
		/^}/ { is_inline = 0 }' $@.all >$@.new && rm $@.all && mv $@.new $@

# pip builds the package, through pyproject.toml.
EXTRA_DIST += pyproject.toml tools/python/build_hook.py tools/python/make-wheel tools/python/vramsim
