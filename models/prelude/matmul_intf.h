// Read in place of the SDK's Matmul header, which looks at ASCENDC_CUBE_ONLY only the first time.
#pragma once
#undef __ASCENDLINT_CUBE_MODE
#ifdef ASCENDC_CUBE_ONLY
#define __ASCENDLINT_CUBE_MODE "1"
#else
#define __ASCENDLINT_CUBE_MODE "ASCENDC_CUBE_ONLY"
#endif
