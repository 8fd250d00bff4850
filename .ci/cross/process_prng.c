// Polars imports this from bcryptprimitives.dll, which Debian's Wine 8 lacks. It is in no wheel.
#include <windows.h>
// This needs the one above.
#include <ntsecapi.h>

__declspec(dllexport) BOOL ProcessPrng(BYTE* data, SIZE_T size) {
  return RtlGenRandom(data, (ULONG)size);
}
