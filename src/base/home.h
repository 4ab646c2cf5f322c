/* Keeps the names of users out of what is stored or shared. */
#ifndef VS_BASE_HOME_H
#define VS_BASE_HOME_H

/* Shortens every home folder in `text` to "~", in place: /home/ann, /root, /Users/ann,
 * C:\Users\ann, and those of a cluster, such as /nfs/home/ann. The text may be a path or prose.
 *
 * `own_home` is one more folder to shorten, normally getenv("HOME"). Pass NULL where the result
 * must be the same on every machine. */
void vs_shorten_homes(char *text, const char *own_home);

#endif
