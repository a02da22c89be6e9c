#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// One node of a tree, listed in source order with parents first.
typedef struct {
  uint32_t start, end, first_row, last_row, depth;
  uint16_t symbol, field;
  bool missing;
} FlatNode;

void loadgate_use_c_allocator(void);

// Returns the number of nodes, or 0 on failure. The caller frees *nodes. Setting *cancelled, from
// another thread, ends the parse.
uint32_t loadgate_flatten(const void *language, const char *source, uint32_t length, const size_t *cancelled,
                          FlatNode **nodes, bool *has_error);
