#include "demo/csrc/_compat/version.h"

#if DEMO_VERSION_GE(2, 14)
#include <c10/util/safe_conv.h>
#endif
