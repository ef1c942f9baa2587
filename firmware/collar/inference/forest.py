# Walks a forest that is stored as a table: as `if` statements it would fill the executable RAM.
#
# The table is bytes, and longer numbers are big-endian:
#   header       the counts of labels, columns, projections, trees and limits; then the place of
#                the input that picks the second bank of projections when it is not zero, or 0
#   columns      the index of each feature in use; their count is a multiple of four
#   projections  one or two banks. Each has a weight + 128 for each column, a shift, and a bias
#                + 2^23 (3 bytes)
#   trees        each has its length (2), then its nodes. A split is an input's place, a threshold
#                (2) and the length of its low branch (2); a leaf is 0 and a weight for each label
#   limits       for each label and each limit: an input's place, its lowest (2) and highest (2),
#                and how much each step beyond them adds to the window's strangeness
#
# `work` holds the scores, then the columns, then the projections. A place is an index into it.

import micropython
from micropython import const

from collar.pointers import ptr8, ptr32

STRANGE = const(4096)


@micropython.viper
def score(values: ptr32, table: ptr8, work: ptr32) -> int:
    labels = table[0] & 255  # the mask makes it signed for numba, which would mix in floats
    end = labels + table[1]
    at = 6
    i = 0
    while i < labels:
        work[i] = 0
        i += 1
    offset = 0
    while i < end:
        work[i] = values[table[at]]
        offset -= work[i] << 7
        at += 1
        i += 1

    bank = table[2] * (end - labels + 4)
    trees_at = at + bank
    if table[5]:
        if work[table[5]]:
            at += bank
        trees_at += bank
    out = end
    while out < end + table[2]:
        total = offset
        i = labels
        while i < end:
            total += (
                table[at] * work[i]
                + table[at + 1] * work[i + 1]
                + table[at + 2] * work[i + 2]
                + table[at + 3] * work[i + 3]
            )
            at += 4
            i += 4
        total >>= table[at]
        total += ((table[at + 1] - 128) << 16) + table[at + 2] * 256 + table[at + 3]
        work[out] = 0 if total < 0 else 65535 if total > 65535 else total
        at += 4
        out += 1

    trees = table[3] & 255
    while trees:
        at = trees_at + 2
        trees_at = at + table[at - 2] * 256 + table[at - 1]
        while table[at]:
            if work[table[at]] > table[at + 1] * 256 + table[at + 2]:
                at += table[at + 3] * 256 + table[at + 4]
            at += 5
        i = 0
        while i < labels:
            at += 1
            work[i] = work[i] + table[at]
            i += 1
        trees -= 1

    # The best label stands only if the window is near the limits that training found for it.
    best = 0
    i = 1
    while i < labels:
        if work[i] > work[best]:
            best = i
        i += 1
    at = trees_at + best * table[4] * 6
    end = at + table[4] * 6
    strangeness = 0
    while at < end and strangeness <= STRANGE:
        total = work[table[at]]
        below = table[at + 1] * 256 + table[at + 2] - total
        above = total - table[at + 3] * 256 - table[at + 4]
        if below > 0 or above > 0:
            strangeness += (below if below > 0 else above) * table[at + 5]
        at += 6
    while strangeness > STRANGE and labels:
        labels -= 1
        work[labels] = 0
    return strangeness
