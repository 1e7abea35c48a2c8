/* Notes the first call of each function of a loaded library, which needs no special build.
 *
 * A breakpoint replaces the first byte of every function in the symbol table. Its handler puts the
 * byte back and writes the name at once, so a function traps once and a crash loses nothing.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

#if !defined(__x86_64__)
#error breakpoints are written for x86-64 only
#endif
enum { INT3 = 0xCC };

struct function {
  unsigned char *start;
  const char *name;
  unsigned char first_byte;
};

struct library {
  struct library *next;
  size_t count;
  struct function functions[]; /* by start */
};

static struct library *libraries;
static struct sigaction earlier_handler;
static int record;

static int by_start(const void *one, const void *other) {
  const struct function *a = one, *b = other;
  return (a->start > b->start) - (a->start < b->start);
}

static const struct function *function_at(unsigned char *address) {
  const struct function key = {.start = address}, *found = NULL;
  for (const struct library *one = libraries; one && !found; one = one->next)
    found = bsearch(&key, one->functions, one->count, sizeof key, by_start);
  return found;
}

static void on_trap(int number, siginfo_t *info, void *context) {
  greg_t *next_instruction = &((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
  const struct function *function = function_at((unsigned char *)*next_instruction - 1);
  if (!function) { /* the repro's own trap */
    sigaction(number, &earlier_handler, NULL);
    raise(number);
    return;
  }
  *function->start = function->first_byte;
  *next_instruction -= 1;
  const int earlier_errno = errno;
  const struct iovec line[] = {{(char *)function->name, strlen(function->name)}, {"\n", 1}};
  writev(record, line, 2);
  errno = earlier_errno;
}

/* No commit changes the standard library, whose templates are most of an unoptimised build. */
static int is_standard(const char *name) {
  static const char *const prefixes[] = {"_ZSt",          "_ZNSt", "_ZNKSt", "_ZNSa",
                                         "_ZN9__gnu_cxx", "_Zn",   "_Zd" /* new and delete */};
  for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
    if (!strncmp(name, prefixes[i], strlen(prefixes[i]))) return 1;
  return 0;
}

/* It stays mapped, since the handler reads the names from it. */
static const char *map_file(const char *path) {
  const int file = open(path, O_RDONLY);
  if (file < 0) return NULL;
  const char *content = mmap(NULL, lseek(file, 0, SEEK_END), PROT_READ, MAP_PRIVATE, file, 0);
  close(file);
  return content == MAP_FAILED ? NULL : content;
}

/* NULL if the file has no symbol table. */
static struct library *list_functions(const char *file, Elf64_Addr base) {
  const Elf64_Ehdr *header = (const void *)file;
  const Elf64_Shdr *sections = (const void *)(file + header->e_shoff), *table = NULL;
  for (int i = 0; i < header->e_shnum; i++)
    if (sections[i].sh_type == SHT_SYMTAB) table = &sections[i];
  if (!table) return NULL;

  const Elf64_Sym *symbols = (const void *)(file + table->sh_offset);
  const char *names = file + sections[table->sh_link].sh_offset;
  const size_t count = table->sh_size / sizeof *symbols;
  struct library *library = calloc(1, sizeof *library + count * sizeof(struct function));
  if (!library) return NULL;
  for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
    const int is_code = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC && symbol->st_shndx != SHN_UNDEF;
    if (!is_code || !symbol->st_size || is_standard(names + symbol->st_name)) continue;
    unsigned char *start = (unsigned char *)(base + symbol->st_value);
    if (*start != INT3) /* which would trap for ever */
      library->functions[library->count++] =
          (struct function){start, names + symbol->st_name, *start};
  }
  qsort(library->functions, library->count, sizeof(struct function), by_start);
  return library;
}

/* The pages are private to this process, so the file does not change. */
static int make_code_writable(const char *file, Elf64_Addr base) {
  const Elf64_Ehdr *header = (const void *)file;
  const Elf64_Phdr *segments = (const void *)(file + header->e_phoff);
  for (const Elf64_Phdr *segment = segments; segment < segments + header->e_phnum; segment++) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X)) continue;
    const Elf64_Addr start = base + segment->p_vaddr, page = start - start % getpagesize();
    const size_t length = start + segment->p_memsz - page;
    if (mprotect((void *)page, length, PROT_READ | PROT_WRITE | PROT_EXEC)) return 0;
  }
  return 1;
}

/* From now on, names go to the open file `output`. Returns NULL, or else why they will not. */
const char *watch(const char *path, int output) {
  struct link_map *loaded;
  void *handle = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
  const char *file = map_file(path);
  if (!handle || !file || dlinfo(handle, RTLD_DI_LINKMAP, &loaded)) return "cannot be read";
  struct library *library = list_functions(file, loaded->l_addr);
  if (!library) return "is stripped of its symbols";
  if (!make_code_writable(file, loaded->l_addr)) return "cannot be given breakpoints";

  if (!libraries) {
    const struct sigaction handler = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    sigaction(SIGTRAP, &handler, &earlier_handler);
  }
  record = output;
  library->next = libraries;
  libraries = library;
  for (size_t i = 0; i < library->count; i++) *library->functions[i].start = INT3;
  return NULL;
}
