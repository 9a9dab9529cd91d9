/* skua/export.h: marks what libskua exports. The other public headers include it. */
#ifndef SKUA_EXPORT_H
#define SKUA_EXPORT_H

#define SKUA_API __attribute__((visibility("default")))

#endif
