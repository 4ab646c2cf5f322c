/* nvcc links the CUDA runtime into a library unless told otherwise, and so do the wheels of PyTorch
 * 1.11 to 1.13. The loader never sees those calls. The library's symbol table still says where each
 * runtime function begins, so a jump to the virtual driver's is written there, in memory. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arith.h"
#include "base/text.h"
#include "host.h"

#ifdef __x86_64__

typedef struct image {
    const char *bytes;
    size_t size;
    uintptr_t base; /* where it is loaded */
} image;

/* NULL unless the file has that many bytes there. */
static const void *part(const image *file, uint64_t offset, uint64_t size)
{
    return offset <= file->size && size <= file->size - offset ? file->bytes + offset : NULL;
}

static bool write_jump(uintptr_t from, uint64_t room, const void *to)
{
    /* movabs rax, TO; jmp rax */
    unsigned char code[12] = {0x48, 0xb8, [10] = 0xff, 0xe0};
    memcpy(code + 2, (const void *)&to, sizeof to);
    if (room < sizeof code)
        return true;
    uintptr_t page = vs_round_down(from, (uint64_t)sysconf(_SC_PAGESIZE));
    size_t length = from + sizeof code - page;
    if (mprotect((void *)page, length, PROT_READ | PROT_WRITE) != 0)
        return false;
    memcpy((void *)from, code, sizeof code);
    return mprotect((void *)page, length, PROT_READ | PROT_EXEC) == 0;
}

static bool redirect_table(const image *file, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                           void *driver)
{
    const Elf64_Sym *symbols = part(file, table->sh_offset, table->sh_size);
    const char *names = part(file, strings->sh_offset, strings->sh_size);
    if (!symbols || !names || strings->sh_size == 0 || names[strings->sh_size - 1] != '\0')
        return true;
    for (size_t i = 0; i < table->sh_size / sizeof *symbols; i++) {
        const Elf64_Sym *symbol = &symbols[i];
        if (ELF64_ST_TYPE(symbol->st_info) != STT_FUNC || symbol->st_shndx == SHN_UNDEF ||
            symbol->st_name >= strings->sh_size || !vs_starts_with(names + symbol->st_name, "cuda"))
            continue;
        const void *stand_in = dlsym(driver, names + symbol->st_name);
        if (stand_in && !write_jump(file->base + symbol->st_value, symbol->st_size, stand_in))
            return false;
    }
    return true;
}

static bool redirect_image(const image *file, void *driver)
{
    const Elf64_Ehdr *header = part(file, 0, sizeof *header);
    const Elf64_Shdr *sections =
        header ? part(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;
    for (size_t i = 0; sections && i < header->e_shnum; i++)
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            return redirect_table(file, &sections[i], &sections[sections[i].sh_link], driver);
    return true;
}

static bool redirect_file(int descriptor, uintptr_t base, void *driver)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    void *bytes = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return false;
    bool is_done = redirect_image(&(image){bytes, (size_t)status.st_size, base}, driver);
    (void)munmap(bytes, (size_t)status.st_size);
    return is_done;
}

vs_status vs_redirect_static_runtime(const char *path, void *driver, vs_error *error)
{
    struct link_map *loaded;
    void *library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, (void *)&loaded) != 0)
        return vs_fail(error, VS_ENVIRONMENT, "another library was loaded in place of %s", path);
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_done = descriptor >= 0 && redirect_file(descriptor, loaded->l_addr, driver);
    int reason = errno;
    if (descriptor >= 0)
        (void)close(descriptor);
    if (!is_done)
        return vs_fail(error, VS_ENVIRONMENT, "cannot redirect the CUDA runtime inside %s: %s",
                       path, strerror(reason));
    return VS_OK;
}

#else

/* The built-in runtime will reach the virtual driver by itself, which explains the problem. */
vs_status vs_redirect_static_runtime(const char *path, void *driver, vs_error *error)
{
    (void)path;
    (void)driver;
    (void)error;
    return VS_OK;
}

#endif
