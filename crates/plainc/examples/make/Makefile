# Turns each NAME.mlir into NAME.c and NAME.h, as part of a C project.

PLAINC ?= plainc
CFLAGS ?= -O2 -std=c99 -Wall -Wextra -pedantic

clamp: main.o clamp_all.o
	$(CC) $(LDFLAGS) -o $@ $^ -lm

main.o: clamp_all.h

%.c %.h: %.mlir
	$(PLAINC) emit $< -o $*.c --header $*.h

.PRECIOUS: %.c %.h
