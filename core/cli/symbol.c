/* Finds a function in its file's symbol table, since dladdr() names only those that are exported.
 */

#include "cli/symbol.h"

#include <dlfcn.h>
#include <link.h>

/* Those bytes of the file; NULL if it is too short for them. */
static const void *part_of(GMappedFile *file, uint64_t offset, uint64_t size)
{
    size_t length = g_mapped_file_get_length(file);

    return offset <= length && size <= length - offset ? g_mapped_file_get_contents(file) + offset
                                                       : NULL;
}

static char *search_table(GMappedFile *file, const ElfW(Shdr) * table, const ElfW(Shdr) * strings,
                          uintptr_t address)
{
    const ElfW(Sym) *symbols = part_of(file, table->sh_offset, table->sh_size);
    const char *names = part_of(file, strings->sh_offset, strings->sh_size);

    for (size_t i = 0; symbols && names && i < table->sh_size / sizeof *symbols; i++) {
        size_t name = symbols[i].st_name;

        if (ELF64_ST_TYPE(symbols[i].st_info) == STT_FUNC && symbols[i].st_value == address &&
            name < strings->sh_size)
            return g_strndup(names + name, strnlen(names + name, strings->sh_size - name));
    }
    return NULL;
}

static char *search_file(GMappedFile *file, uintptr_t address)
{
    const ElfW(Ehdr) *header = part_of(file, 0, sizeof *header);
    const ElfW(Shdr) *sections =
        header ? part_of(file, header->e_shoff, header->e_shnum * sizeof *sections) : NULL;

    for (size_t i = 0; sections && i < header->e_shnum; i++) {
        if (sections[i].sh_type == SHT_SYMTAB && sections[i].sh_link < header->e_shnum)
            return search_table(file, &sections[i], &sections[sections[i].sh_link], address);
    }
    return NULL;
}

char *symbol_name(gconstpointer function)
{
    Dl_info place;

    if (!dladdr(function, &place))
        return NULL;

    g_autoptr(GMappedFile) file = g_mapped_file_new(place.dli_fname, FALSE, NULL);
    return file ? search_file(file, (uintptr_t)function - (uintptr_t)place.dli_fbase) : NULL;
}
