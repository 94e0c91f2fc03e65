/* What Windows does and Wine 8 does not. scripts/test-windows builds this as bcryptprimitives.dll,
 * which every Rust program loads. */
#include <windows.h>
#include <ntsecapi.h>

__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE bytes, SIZE_T length) { return RtlGenRandom(bytes, length); }

/* A program that starts on a pseudo-console with no standard streams gets the console's. */
static void default_to(DWORD stream, const char *device) {
  SECURITY_ATTRIBUTES inherited = {sizeof inherited, NULL, TRUE};
  if (GetStdHandle(stream)) return;
  HANDLE console = CreateFileA(device, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, &inherited,
                               OPEN_EXISTING, 0, NULL);
  if (console != INVALID_HANDLE_VALUE) SetStdHandle(stream, console);
}

/* Rust's library unlocks twice, and expects this error the second time. */
static BOOL WINAPI unlock(HANDLE file, DWORD low, DWORD high, DWORD length_low, DWORD length_high) {
  BOOL done = UnlockFile(file, low, high, length_low, length_high);
  if (!done && GetLastError() == ERROR_LOCK_VIOLATION) SetLastError(ERROR_NOT_LOCKED);
  return done;
}

/* Has the program call `ours` in place of a function that it imports. */
static void replace(void *theirs, void *ours) {
  BYTE *program = (BYTE *)GetModuleHandleA(NULL);
  IMAGE_NT_HEADERS *headers = (IMAGE_NT_HEADERS *)(program + ((IMAGE_DOS_HEADER *)program)->e_lfanew);
  IMAGE_DATA_DIRECTORY table = headers->OptionalHeader.DataDirectory[IMAGE_DIRECTORY_ENTRY_IAT];
  void **entries = (void **)(program + table.VirtualAddress);
  for (DWORD i = 0, was; i < table.Size / sizeof *entries; i++) {
    if (entries[i] == theirs && VirtualProtect(&entries[i], sizeof *entries, PAGE_READWRITE, &was)) entries[i] = ours;
  }
}

BOOL WINAPI DllMain(HINSTANCE library, DWORD reason, LPVOID reserved) {
  if (reason == DLL_PROCESS_ATTACH) {
    replace(GetProcAddress(GetModuleHandleA("kernel32"), "UnlockFile"), unlock);
    default_to(STD_INPUT_HANDLE, "CONIN$");
    default_to(STD_OUTPUT_HANDLE, "CONOUT$");
    default_to(STD_ERROR_HANDLE, "CONOUT$");
  }
  return TRUE;
}
