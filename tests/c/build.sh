#!/bin/sh
# Usage: build.sh INCLUDE_FOLDER STATIC_LIBRARY PROGRAM. Reads CC and CFLAGS.
set -eu
: "${CC:=cc}" "${CFLAGS:=-O1}"
case "$($CC -dumpmachine)" in
*linux*) system="-pthread -DWRAPPED -Wl,--wrap=calloc,--wrap=malloc,--wrap=realloc,--wrap=free
    -Wl,--wrap=posix_memalign,--wrap=pthread_create,--wrap=clock_gettime" ;;
*) system="" ;;
esac
# shellcheck disable=SC2086
$CC -std=c99 -Wall -Wextra -pedantic -Werror -ffp-contract=off $CFLAGS $system \
    -I"$1" "$(dirname "$0")"/*.c "$2" -lm -o "$3"
