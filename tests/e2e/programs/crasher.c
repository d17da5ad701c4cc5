// crasher DUMP: runs itself again under a debugger, lets that process crash, and writes its dump.
#include <windows.h>

#include <dbghelp.h>
#include <malloc.h>
#include <stdlib.h>

static volatile int sink;
static char *volatile nowhere;
static HANDLE parked;

// Each function has another kind of frame. This one has none.
__attribute__((noinline)) static void store_byte(char *to, char byte) {
  *to = byte;
}

// alloca takes a frame register.
__attribute__((noinline)) static void copy_item(size_t size) {
  char *volatile item = _alloca(size);
  item[0] = (char)sink;
  store_byte(nowhere, item[0]);
  ++sink;
}

// More than a page.
__attribute__((noinline)) static void read_items(void) {
  volatile char buffer[10000];
  buffer[sink] = 1;
  copy_item(100 + (size_t)buffer[sink]);
  ++sink;
}

// The C library calls it.
static int compare(const void *left, const void *right) {
  read_items();
  return *(const int *)left - *(const int *)right;
}

__attribute__((noinline)) static void sort_items(void) {
  int items[] = {2, 1};
  qsort(items, 2, sizeof items[0], compare);
  sink = items[0];
}

static DWORD WINAPI park(void *unused) {
  (void)unused;
  SignalObjectAndWait(parked, GetCurrentThread(), INFINITE, FALSE);
  return (DWORD)sink;
}

static BOOL write_dump(const PROCESS_INFORMATION *child, DEBUG_EVENT *event, const char *path) {
  CONTEXT context = {.ContextFlags = CONTEXT_FULL};
  EXCEPTION_POINTERS pointers = {&event->u.Exception.ExceptionRecord, &context};
  MINIDUMP_EXCEPTION_INFORMATION exception = {event->dwThreadId, &pointers, FALSE};
  HANDLE file = CreateFileA(path, GENERIC_WRITE, 0, NULL, CREATE_ALWAYS, 0, NULL);
  return file != INVALID_HANDLE_VALUE && GetThreadContext(child->hThread, &context) &&
         MiniDumpWriteDump(child->hProcess, child->dwProcessId, file, MiniDumpWithFullMemory, &exception, NULL, NULL) &&
         CloseHandle(file);
}

static int debug_child(const char *path) {
  char self[MAX_PATH];
  STARTUPINFOA startup = {.cb = sizeof startup};
  PROCESS_INFORMATION child;
  GetModuleFileNameA(NULL, self, sizeof self);
  if (!CreateProcessA(self, NULL, NULL, NULL, FALSE, DEBUG_ONLY_THIS_PROCESS, NULL, NULL, &startup, &child)) return 2;
  DEBUG_EVENT event;
  while (WaitForDebugEvent(&event, INFINITE) && event.dwDebugEventCode != EXIT_PROCESS_DEBUG_EVENT) {
    if (event.dwDebugEventCode == EXCEPTION_DEBUG_EVENT &&
        event.u.Exception.ExceptionRecord.ExceptionCode == EXCEPTION_ACCESS_VIOLATION) {
      const BOOL is_written = write_dump(&child, &event, path);
      TerminateProcess(child.hProcess, 0);
      return is_written ? 0 : 3;
    }
    ContinueDebugEvent(event.dwProcessId, event.dwThreadId, DBG_CONTINUE);
  }
  return 4;
}

int main(int count, char **arguments) {
  if (count == 2) return debug_child(arguments[1]);
  parked = CreateEventA(NULL, TRUE, FALSE, NULL);
  CreateThread(NULL, 0, park, NULL, 0, NULL);
  WaitForSingleObject(parked, INFINITE);
  sort_items();
  return sink;
}
