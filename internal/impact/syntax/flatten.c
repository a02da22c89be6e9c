#include "flatten.h"

#include <stdlib.h>

// The part of tree-sitter's C API that is used here. The Go binding links the library in, but cgo
// cannot include a header from another module.
typedef struct { uint32_t context[4]; const void *id, *tree; } TSNode;
typedef struct { const void *tree, *id; uint32_t context[3]; } TSTreeCursor;
typedef struct { uint32_t row, column; } TSPoint;
void ts_set_allocator(void *, void *, void *, void *);
void *ts_parser_new(void);
void ts_parser_delete(void *);
bool ts_parser_set_language(void *, const void *);
void ts_parser_set_timeout_micros(void *, uint64_t);
void ts_parser_set_cancellation_flag(void *, const size_t *);
void *ts_parser_parse_string(void *, const void *, const char *, uint32_t);
void ts_tree_delete(void *);
TSNode ts_tree_root_node(const void *);
uint32_t ts_node_descendant_count(TSNode);
uint32_t ts_node_start_byte(TSNode);
uint32_t ts_node_end_byte(TSNode);
TSPoint ts_node_start_point(TSNode);
TSPoint ts_node_end_point(TSNode);
uint16_t ts_node_symbol(TSNode);
bool ts_node_is_missing(TSNode);
bool ts_node_has_error(TSNode);
TSTreeCursor ts_tree_cursor_new(TSNode);
void ts_tree_cursor_delete(TSTreeCursor *);
TSNode ts_tree_cursor_current_node(const TSTreeCursor *);
uint16_t ts_tree_cursor_current_field_id(const TSTreeCursor *);
bool ts_tree_cursor_goto_first_child(TSTreeCursor *);
bool ts_tree_cursor_goto_next_sibling(TSTreeCursor *);
bool ts_tree_cursor_goto_parent(TSTreeCursor *);

// Error recovery can take minutes on a file that is not in the language at all.
static const uint64_t timeout_micros = 30 * 1000 * 1000;

void loadgate_use_c_allocator(void) { ts_set_allocator(NULL, NULL, NULL, NULL); }

static uint32_t list_nodes(TSNode root, FlatNode *out, uint32_t capacity) {
  TSTreeCursor cursor = ts_tree_cursor_new(root);
  uint32_t count = 0, depth = 0;
  while (count < capacity) {
    TSNode node = ts_tree_cursor_current_node(&cursor);
    out[count++] = (FlatNode){
        ts_node_start_byte(node), ts_node_end_byte(node), ts_node_start_point(node).row,
        ts_node_end_point(node).row, depth, ts_node_symbol(node),
        ts_tree_cursor_current_field_id(&cursor), ts_node_is_missing(node)};
    if (ts_tree_cursor_goto_first_child(&cursor)) {
      depth++;
      continue;
    }
    while (depth > 0 && !ts_tree_cursor_goto_next_sibling(&cursor)) {
      ts_tree_cursor_goto_parent(&cursor);
      depth--;
    }
    if (depth == 0) break;
  }
  ts_tree_cursor_delete(&cursor);
  return count;
}

uint32_t loadgate_flatten(const void *language, const char *source, uint32_t length, const size_t *cancelled,
                          FlatNode **nodes, bool *has_error) {
  void *parser = ts_parser_new();
  ts_parser_set_timeout_micros(parser, timeout_micros);
  ts_parser_set_cancellation_flag(parser, cancelled);
  void *tree = ts_parser_set_language(parser, language) ? ts_parser_parse_string(parser, NULL, source, length) : NULL;
  ts_parser_delete(parser);
  if (tree == NULL) return 0;
  TSNode root = ts_tree_root_node(tree);
  uint32_t capacity = ts_node_descendant_count(root);
  *has_error = ts_node_has_error(root);
  *nodes = malloc(capacity * sizeof(FlatNode));
  uint32_t count = *nodes == NULL ? 0 : list_nodes(root, *nodes, capacity);
  ts_tree_delete(tree);
  return count;
}
