/* list.h: a doubly linked list whose nodes are embedded in its elements. A zeroed list is empty,
 * and a zeroed node is in no list.
 *
 * Threads:   one.
 * Ownership: allocates nothing. */
#pragma once

#include "base/bits.h"

struct list_node {
    struct list_node *next, *previous;
};

struct list {
    struct list_node *first, *last;
    size_t count;
};

static inline void list_append(struct list *list, struct list_node *node)
{
    *node = (struct list_node){.previous = list->last};
    *(list->last ? &list->last->next : &list->first) = node;
    list->last = node;
    list->count++;
}

static inline void list_remove(struct list *list, struct list_node *node)
{
    *(node->previous ? &node->previous->next : &list->first) = node->next;
    *(node->next ? &node->next->previous : &list->last) = node->previous;
    *node = (struct list_node){0};
    list->count--;
}

/* Whether the node is in this list. It must not be in any other. */
static inline bool list_holds(const struct list *list, const struct list_node *node)
{
    return node->previous || list->first == node;
}

static inline void *list_element(struct list_node *node, size_t offset)
{
    return node ? (char *)node - offset : NULL;
}

/* Removes the first node and returns it, or NULL. */
static inline struct list_node *list_pop(struct list *list)
{
    struct list_node *node = list->first;
    if (node) {
        list->first = node->next;
        *(node->next ? &node->next->previous : &list->last) = NULL;
        node->next = NULL;
        list->count--;
    }
    return node;
}

#define LIST_FIRST_OF(list, type, member) \
    ((type *)list_element((list)->first, offsetof(type, member)))
#define LIST_POP(list, type, member) ((type *)list_element(list_pop(list), offsetof(type, member)))

/* Declares `name`. The body may remove or free that element, but no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `type` and `name` form a declaration. */
#define LIST_EACH(type, name, list, member)                                                     \
    for (type *name = LIST_FIRST_OF(list, type, member), *name##_next = NULL;                   \
         name && (name##_next = list_element(name->member.next, offsetof(type, member)), true); \
         name = name##_next)
/* NOLINTEND(bugprone-macro-parentheses) */
