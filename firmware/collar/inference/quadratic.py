# Scores LDA, QDA and naive Bayes alike: a label's cost is a constant plus a sum of squared rows,
# and each row is a weighted sum of the features' distances from that label's centre.
#
# The table is bytes, and longer numbers are big-endian. Signed ones have 32768 added.
#   header  the counts of labels and of columns, then the index of each feature in use
#   labels  each has its constant (3), its count of rows, its centre in each column (2), its rows
#   row     its first column, its count of weights, a shift, a bias (2) and the weights (2 each)
#
# A row is in 256ths of a standard deviation, and a cost in 512ths of a nat. With 127 columns of
# 16 bits, the sums of the weights' high bytes and of their low bytes each stay under 2^31.

import micropython
from micropython import const

from collar.pointers import ptr8, ptr32

_ZERO = const(65536)  # keeps the stored distances positive
_FARTHEST = const(32767)  # 128 standard deviations
_FARTHEST_COST = const(4194048)
_WIDEST = const(4194303)  # has room for eight more bits
_COARSE = const(5)  # the shift for a second try, which reaches 4096 standard deviations
_BEST_SCORE = const(4000)


@micropython.viper
def score(values: ptr32, table: ptr8, work: ptr32) -> int:
    """`work` holds the scores, then a distance for each column."""
    labels = table[0] & 255  # the mask makes it signed for numba, which would mix in floats
    columns = table[1] & 255
    at = 2 + columns
    least = _FARTHEST_COST
    coarse = 0
    label = 0
    while label < labels:
        cost = ((table[at] * 256 + table[at + 1]) * 256 + table[at + 2]) >> (2 * coarse)
        rows = table[at + 3] & 255
        at += 4
        i = 0
        while i < columns:
            work[labels + i] = values[table[2 + i]] + _ZERO - table[at] * 256 - table[at + 1]
            at += 2
            i += 1
        while rows:
            i = labels + table[at]
            end = i + table[at + 1]
            shift = table[at + 2] & 255
            row = (table[at + 3] - 128) * 256 + table[at + 4]
            at += 5
            high = 0
            low = 0
            while i < end:
                distance = work[i] - _ZERO
                high += (table[at] - 128) * distance
                low += table[at + 1] * distance
                at += 2
                i += 1
            high += low >> 8
            if shift >= 8:
                row += high >> (shift - 8)
            elif high > _WIDEST or high < -_WIDEST:
                row = _WIDEST
            else:
                row += (high * 256 + (low & 255)) >> shift
            row >>= coarse
            if row > _FARTHEST or row < -_FARTHEST:
                row = _FARTHEST
            cost += (row * row + 128) >> 8
            rows -= 1
        work[label] = cost
        if cost < least:
            least = cost
        label += 1
        if label == labels and least == _FARTHEST_COST and not coarse:
            coarse = _COARSE
            label = 0
            at = 2 + columns

    # A softmax, in powers of two. A window out of every label's reach gets no score at all.
    while label:
        label -= 1
        excess = work[label] - least
        work[label] = 0
        if excess < 4096 >> (2 * coarse) and least < _FARTHEST_COST:
            excess = ((excess << (2 * coarse)) * 369 + 255) >> 8  # 512ths of a bit
            part = excess & 511
            work[label] = (_BEST_SCORE - ((part * (2686 * 512 - 686 * part)) >> 18)) >> (
                excess >> 9
            )
    return 0
