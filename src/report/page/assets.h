/* The files of assets/, which the build embeds. */
#ifndef VS_REPORT_PAGE_ASSETS_H
#define VS_REPORT_PAGE_ASSETS_H

/* The text of the file with this base name, or NULL. */
const char *vs_asset(const char *name);

#endif
