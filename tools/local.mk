# The build tree mirrors an install: ../libexec/vramsim leads to the helpers from the folder of the
# command, the library, a test or the benchmark.
build_links = vramsim libexec/vramsim tests/libexec tools/libexec
noinst_DATA = $(build_links)
CLEANFILES += $(build_links)

vramsim: bin/vramsim$(EXEEXT)
	$(AM_V_GEN)ln -sf bin/vramsim$(EXEEXT) $@
libexec/vramsim:
	$(AM_V_GEN)$(MKDIR_P) $(@D) tools && ln -sfn ../tools $@
tests/libexec tools/libexec: | libexec/vramsim
	$(AM_V_GEN)$(MKDIR_P) $(@D) && ln -sfn ../libexec $@

# The man page is made from the program's own help.
man1_MANS = vramsim.1
bashcompletiondir = $(datadir)/bash-completion/completions
bashcompletion_DATA = tools/shell/vramsim
man_page_sources = tools/shell/man-page.awk tools/shell/man-page.tail
EXTRA_DIST += $(man_page_sources) tools/shell/completion.bash
CLEANFILES += vramsim.1 tools/shell/vramsim

vramsim.1: vramsim $(man_page_sources)
	$(AM_V_GEN)./vramsim --help >$@.help && \
	for command in $$(sed -n '/^Commands:/,/^$$/s/^  \([a-z]*\) .*/\1/p' $@.help); do \
		./vramsim $$command --help >>$@.help || exit; \
	done && \
	$(AWK) -v version='$(VERSION)' -f $(srcdir)/tools/shell/man-page.awk $@.help >$@.new && \
	cat $(srcdir)/tools/shell/man-page.tail >>$@.new && rm $@.help && mv $@.new $@

tools/shell/vramsim: tools/shell/completion.bash
	$(AM_V_GEN)$(MKDIR_P) $(@D) && cp -f $(srcdir)/tools/shell/completion.bash $@

install-data-local:
	$(MKDIR_P) '$(DESTDIR)$(docdir)'
	cp -R $(srcdir)/README.md $(srcdir)/docs '$(DESTDIR)$(docdir)'
	chmod -R u+w,go=rX '$(DESTDIR)$(docdir)/README.md' '$(DESTDIR)$(docdir)/docs'

uninstall-local:
	rm -rf '$(DESTDIR)$(docdir)/README.md' '$(DESTDIR)$(docdir)/docs'
