/* The inner loop of Bayes C, in single precision so that the residuals stay in cache.

   A cache line of codes is 16 lanes of 16 animals. Residuals are stored in the order in which
   shifts uncover them: animal 16 * lane + k of a line is at slot 16 * k + lane.

   Every path adds the same numbers in the same order (8 sums in each of 16 lanes), so a seed gives
   the same chain on every processor. */
#ifndef GENOPRED_BAYES_ROWS_H
#define GENOPRED_BAYES_ROWS_H

#include <math.h>
#include "vector_path.h"

/* One pass over the residuals r: first r += weight * change[code of changed], then the sum of
   value[code of row] * r. Either half is left out where its row is NULL. With AVX-512, which has
   the registers, the same pass can leave the sum for `next_row` in `next_sum`. */
typedef struct {
    const uint8_t *changed, *row, *next_row;
    const uint8_t *upcoming, *next_upcoming; /* rows to fetch from memory meanwhile */
    const float *value, *next_value;
    const uint16_t *weight; /* half precision: floats would push the residuals out of the cache */
    float change[4], next_sum;
    float *r;
    int64_t lines, weight_stride; /* a line's 256 weights start `weight_stride` after the last's */
} Pass;

/* The residuals of this many lines fit a first-level cache of 48 KB beside the genotypes. */
enum { LINES_IN_CACHE = 44 };

ALWAYS_INLINE void fetch_residuals(const float *r, int64_t line) {
#pragma GCC unroll 16
    for (int k = 0; k < 16; k++) __builtin_prefetch(r + 256 * line + 16 * k);
}

#ifdef FP_FAST_FMAF
#define fused(a, b, c) fmaf(a, b, c)
#else
#define fused(a, b, c) (float)((double)(a) * (b) + (c))
#endif

static inline float sum_lanes(float *lane) {
    for (int span = 8; span; span /= 2)
        for (int i = 0; i < span; i++) lane[i] += lane[i + span];
    return lane[0];
}

#define SUM_OF_EIGHT(s, i) \
    (((s[0] i + s[1] i) + (s[2] i + s[3] i)) + ((s[4] i + s[5] i) + (s[6] i + s[7] i)))

ALWAYS_INLINE float widen(uint16_t half) {
    union { uint32_t bits; float value; } shifted = {(uint32_t)half << 13};
    return shifted.value * 0x1p112f;
}

/* Written without a table look-up, which compilers cannot turn into vector code. */
ALWAYS_INLINE float pick(uint32_t codes, float a, float b, float c, float d) {
    float low = codes & 1 ? b : a, high = codes & 1 ? d : c;
    return codes & 2 ? high : low;
}

ALWAYS_INLINE float pass_body_portable(const Pass *p, int update, int weighted, int dot) {
    float sum[8][16] = {{0}}, lane[16];
    const float *c = p->change, *v = dot ? p->value : c;
    const float c0 = c[0], c1 = c[1], c2 = c[2], c3 = c[3];
    const float v0 = v[0], v1 = v[1], v2 = v[2], v3 = v[3];
    for (int64_t line = 0; line < p->lines; line++) {
        __builtin_prefetch(p->upcoming + 64 * line);
        const uint16_t *weight = weighted ? p->weight + p->weight_stride * line : NULL;
        for (int k = 0; k < 16; k++) {
            float *restrict r = p->r + 256 * line + 16 * k;
#pragma GCC ivdep
#pragma GCC unroll 1
            for (int i = 0; i < 16; i++) {
                if (update) {
                    uint32_t codes = ((const uint32_t *)p->changed)[16 * line + i] >> 2 * k;
                    float step = pick(codes, c0, c1, c2, c3);
                    if (weighted) r[i] = fused(step, widen(weight[16 * k + i]), r[i]);
                    else r[i] += step;
                }
                if (dot) {
                    uint32_t codes = ((const uint32_t *)p->row)[16 * line + i] >> 2 * k;
                    sum[k % 8][i] = fused(pick(codes, v0, v1, v2, v3), r[i], sum[k % 8][i]);
                }
            }
        }
    }
    for (int i = 0; i < 16; i++) lane[i] = SUM_OF_EIGHT(sum, [i]);
    return sum_lanes(lane);
}

#ifdef HAVE_X86
TARGET_AVX2 ALWAYS_INLINE float sum_eight_lanes(__m256 eight) {
    __m128 four = _mm256_castps256_ps128(eight) + _mm256_extractf128_ps(eight, 1);
    __m128 two = four + _mm_movehl_ps(four, four);
    return two[0] + two[1];
}

TARGET_AVX2 ALWAYS_INLINE float pass_body_avx2(const Pass *p, int update, int weighted, int dot) {
    const __m256 change = _mm256_broadcast_ps((const __m128 *)p->change);
    const __m256 value = dot ? _mm256_broadcast_ps((const __m128 *)p->value) : change;
    const __m256i *changed = (const __m256i *)p->changed, *row = (const __m256i *)p->row;
    const uint8_t *upcoming = p->upcoming;
    const uint16_t *weight = p->weight;
    const int64_t weight_stride = p->weight_stride;
    float *residuals = p->r;
    __m256 sum[8][2] = {0};
    for (int64_t line = 0, lines = p->lines; line < lines; line++) {
        __builtin_prefetch(upcoming + 64 * line, 0, 2);
        if (lines > LINES_IN_CACHE) fetch_residuals(residuals, line + 2);
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++) {
            __m256i old = update ? changed[2 * line + half] : _mm256_setzero_si256();
            __m256i codes = dot ? row[2 * line + half] : old;
#pragma GCC unroll 16
            for (int k = 0; k < 16; k++) {
                int64_t slot = 256 * line + 16 * k + 8 * half;
                __m256 r = _mm256_load_ps(residuals + slot);
                if (update) {
                    __m256 step = _mm256_permutevar_ps(change, _mm256_srli_epi32(old, 2 * k));
                    const __m128i *halves = (const __m128i *)weight + 2 * k + half;
                    if (weighted) r = _mm256_fmadd_ps(step, _mm256_cvtph_ps(*halves), r);
                    else r += step;
                    _mm256_store_ps(residuals + slot, r);
                }
                if (dot) {
                    __m256 z = _mm256_permutevar_ps(value, _mm256_srli_epi32(codes, 2 * k));
                    sum[k % 8][half] = _mm256_fmadd_ps(z, r, sum[k % 8][half]);
                }
            }
        }
        if (weighted) weight += weight_stride;
    }
    return sum_eight_lanes(SUM_OF_EIGHT(sum, [0]) + SUM_OF_EIGHT(sum, [1]));
}

/* A permute reads four bits, that is two codes: one table for each halves the shifts. */
TARGET_AVX512 ALWAYS_INLINE void two_tables(const float *four, __m512 *table) {
    table[0] = _mm512_broadcast_f32x4(_mm_loadu_ps(four));
    table[1] = _mm512_permutevar_ps(
        table[0], _mm512_setr_epi32(0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3, 3, 3));
}

TARGET_AVX512 ALWAYS_INLINE __m512 decode(__m512i codes, int k, const __m512 *table) {
    return _mm512_permutexvar_ps(_mm512_srli_epi32(codes, k / 2 * 4), table[k % 2]);
}

TARGET_AVX512 ALWAYS_INLINE float sum_vectors(const __m512 *sum) {
    __m512 lanes = SUM_OF_EIGHT(sum, );
    return sum_eight_lanes(_mm512_castps512_ps256(lanes) + _mm512_extractf32x8_ps(lanes, 1));
}

TARGET_AVX512 ALWAYS_INLINE float pass_body_avx512(Pass *p, int update, int weighted, int dots) {
    __m512 change[2], value[2], next_value[2], sum[8] = {0}, next_sum[8] = {0};
    two_tables(p->change, change);
    two_tables(dots ? p->value : p->change, value);
    two_tables(dots == 2 ? p->next_value : p->change, next_value);
    const __m512i *changed = (const __m512i *)p->changed, *row = (const __m512i *)p->row;
    const __m512i *next_row = (const __m512i *)p->next_row;
    const uint8_t *upcoming = p->upcoming, *next_upcoming = p->next_upcoming;
    const uint16_t *weight = p->weight;
    const int64_t weight_stride = p->weight_stride;
    float *residuals = p->r;
    for (int64_t line = 0, lines = p->lines; line < lines; line++) {
        __builtin_prefetch(upcoming + 64 * line, 0, 2);
        if (dots == 2) __builtin_prefetch(next_upcoming + 64 * line, 0, 2);
        if (lines > LINES_IN_CACHE) fetch_residuals(residuals, line + 2);
        __m512i old = update ? changed[line] : _mm512_setzero_si512();
        __m512i codes = dots ? row[line] : old, next_codes = dots == 2 ? next_row[line] : old;
#pragma GCC unroll 16
        for (int k = 0; k < 16; k++) {
            int64_t slot = 256 * line + 16 * k;
            __m512 r = _mm512_load_ps(residuals + slot);
            if (update) {
                __m512 step = decode(old, k, change);
                const __m256i *halves = (const __m256i *)weight + k;
                if (weighted) r = _mm512_fmadd_ps(step, _mm512_cvtph_ps(*halves), r);
                else r += step;
                _mm512_store_ps(residuals + slot, r);
            }
            if (dots) sum[k % 8] = _mm512_fmadd_ps(decode(codes, k, value), r, sum[k % 8]);
            if (dots == 2)
                next_sum[k % 8] =
                    _mm512_fmadd_ps(decode(next_codes, k, next_value), r, next_sum[k % 8]);
        }
        if (weighted) weight += weight_stride;
    }
    if (dots == 2) p->next_sum = sum_vectors(next_sum);
    return sum_vectors(sum);
}
#endif

/* One copy of the loop for each kind of pass, so that no branch is left inside it. */
#define WITH_DOTS(body, dots) \
    (!p->changed ? body(p, 0, 0, dots) : p->weight ? body(p, 1, 1, dots) : body(p, 1, 0, dots))
#define FOR_EACH_PASS(target, path, most_dots) \
    target static float pass_##path(Pass *p) { \
        if (most_dots == 2 && p->next_row) return WITH_DOTS(pass_body_##path, 2); \
        return p->row ? WITH_DOTS(pass_body_##path, 1) : WITH_DOTS(pass_body_##path, 0); \
    }
FOR_EACH_PASS(, portable, 1)
#ifdef HAVE_X86
FOR_EACH_PASS(TARGET_AVX2, avx2, 1)
FOR_EACH_PASS(TARGET_AVX512, avx512, 2)
#endif

#define run_pass(path, p) ON_PATH(path, pass, p)

/* Adds `part` to `total`, clears it, and returns its sum of squares. */
static float merge_part(float *restrict part, float *restrict total, int64_t lines) {
    float lane[16] = {0};
    for (int64_t start = 0; start < 256 * lines; start += 16)
        for (int i = 0; i < 16; i++) {
            lane[i] += part[start + i] * part[start + i];
            total[start + i] += part[start + i];
            part[start + i] = 0;
        }
    return sum_lanes(lane);
}

#endif
