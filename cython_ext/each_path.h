/* Includes the file TEMPLATE once for each vector path of this kind of processor. A template is
   written with the compiler's own vectors (in_path.h names their types), and with these:

   NAME(name)                the name with the path's suffix, as ON_PATH calls it
   TARGET                    the attribute that lets a function use the path's instructions
   WIDTH                     the bytes of a vector
   REGISTERS                 how many vectors the processor holds
   REPEATED(table)           16 bytes in memory, as often as a vector holds them
   LOOK_UP(table, indexes)   each byte's entry in a table of 16 bytes in memory
   PICK(four, codes)         each 32-bit lane's choice of four REPEATED, by its two lowest bits
   PAIR_SUMS(counts, digits) products of bytes up to 3 with signed ones, added in pairs to 16 bits
   PAIR_PRODUCTS(a, b)       products of signed 16-bit words, added in pairs to 32 bits
   LARGER(a, b)              of each two 32-bit integers
   WIDEN(halves)             floats from positive half precision in memory
   BITS_OF_BOTH(a, b)        the number of set bits in each 64-bit lane, of the two together
   SIGNS(a)                  an integer of each 64-bit lane's highest bit

   All are exact, so every path gives the same numbers. A new instruction set needs only these. */
#include "vector_path.h"

#ifdef HAVE_X86
/* Bits are counted by looking up each half of a byte. */
#define BITS_OF_NIBBLE "\0\1\1\2\1\2\2\3\1\2\2\3\2\3\3\4"
#define BITS_IN_BYTES(a) \
    (LOOK_UP(BITS_OF_NIBBLE, (Words)(a) & 0x0F0F) + LOOK_UP(BITS_OF_NIBBLE, (Words)(a) >> 4 & 0x0F0F))

#define NAME(name) name##_avx2
#define TARGET TARGET_AVX2
#define WIDTH 32
#define REGISTERS 16
#define REPEATED(table) (Bits) _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(table)))
#define LOOK_UP(table, indexes) \
    (Words) _mm256_shuffle_epi8((__m256i)REPEATED(table), (__m256i)(indexes))
#define PICK(four, codes) (Bits) _mm256_permutevar_ps((__m256)(four), (__m256i)(codes))
#define PAIR_SUMS(a, b) (Words) _mm256_maddubs_epi16((__m256i)(a), (__m256i)(b))
#define PAIR_PRODUCTS(a, b) (Sums) _mm256_madd_epi16((__m256i)(a), (__m256i)(b))
#define LARGER(a, b) (Sums) _mm256_max_epi32((__m256i)(a), (__m256i)(b))
#define WIDEN(halves) (Floats) _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves)))
#define BITS_OF_BOTH(a, b) \
    (Longs) _mm256_sad_epu8((__m256i)(BITS_IN_BYTES(a) + BITS_IN_BYTES(b)), (__m256i){0})
#define SIGNS(a) _mm256_movemask_pd((__m256d)(a))
#include "in_path.h"

#define NAME(name) name##_avx512
#define TARGET TARGET_AVX512
#define WIDTH 64
#define REGISTERS 32
#define REPEATED(table) (Bits) _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)(table)))
#define LOOK_UP(table, indexes) \
    (Words) _mm512_shuffle_epi8((__m512i)REPEATED(table), (__m512i)(indexes))
#define PICK(four, codes) (Bits) _mm512_permutevar_ps((__m512)(four), (__m512i)(codes))
#define PAIR_SUMS(a, b) (Words) _mm512_maddubs_epi16((__m512i)(a), (__m512i)(b))
#define PAIR_PRODUCTS(a, b) (Sums) _mm512_madd_epi16((__m512i)(a), (__m512i)(b))
#define LARGER(a, b) (Sums) _mm512_max_epi32((__m512i)(a), (__m512i)(b))
#define WIDEN(halves) (Floats) _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)(halves)))
#define BITS_OF_BOTH(a, b) \
    (Longs) _mm512_sad_epu8((__m512i)(BITS_IN_BYTES(a) + BITS_IN_BYTES(b)), (__m512i){0})
#define SIGNS(a) _mm512_movepi64_mask((__m512i)(a))
#include "in_path.h"
#endif

#ifdef HAVE_NEON
#define NAME(name) name##_neon
#define TARGET
#define WIDTH 16
#define REGISTERS 32
#define REPEATED(table) (Bits) vld1q_u8((const uint8_t *)(table))
#define LOOK_UP(table, indexes) (Words) vqtbl1q_u8((uint8x16_t)REPEATED(table), (uint8x16_t)(indexes))
#define PICK(four, codes) \
    (Bits) vqtbl1q_u8((uint8x16_t)(four), (uint8x16_t)(((codes) & 3) * 0x04040404 + 0x03020100))
#define PAIR_SUMS(a, b) \
    ({ int8x16_t x_ = (int8x16_t)(a), y_ = (int8x16_t)(b); \
       (Words) vpaddq_s16(vmull_s8(vget_low_s8(x_), vget_low_s8(y_)), vmull_high_s8(x_, y_)); })
#define PAIR_PRODUCTS(a, b) \
    ({ int16x8_t x_ = (int16x8_t)(a), y_ = (int16x8_t)(b); \
       (Sums) vpaddq_s32(vmull_s16(vget_low_s16(x_), vget_low_s16(y_)), vmull_high_s16(x_, y_)); })
#define LARGER(a, b) (Sums) vmaxq_s32((int32x4_t)(a), (int32x4_t)(b))
#define WIDEN(halves) (Floats) vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(halves)))
#define BITS_OF_BOTH(a, b) \
    (Longs) vpaddlq_u32(vpaddlq_u16(vpaddlq_u8(vcntq_u8((uint8x16_t)(a)) + vcntq_u8((uint8x16_t)(b)))))
#define SIGNS(a) (int)((a)[0] >> 63 | (a)[1] >> 63 << 1)
#include "in_path.h"
#endif

/* In whatever 16-byte vectors the processor has. */
#define NAME(name) name##_portable
#define TARGET
#define WIDTH 16
#define REGISTERS 16
#define REPEATED(table) (*(const Bits *)(table))
#define LOOK_UP(table, indexes) \
    ({ Longs at_ = (Longs)(indexes), found_ = {0}; \
       UNROLLED for (int bit_ = 0; bit_ < 64; bit_ += 8) \
           found_ |= (Longs){(table)[at_[0] >> bit_ & 255], (table)[at_[1] >> bit_ & 255]} << bit_; \
       (Words)found_; })
#define PICK(four, codes) \
    ({ Bits at_ = (codes) & 3; \
       (Bits){(four)[at_[0]], (four)[at_[1]], (four)[at_[2]], (four)[at_[3]]}; })
#define PAIR_SUMS(a, b) \
    (Words)((Shorts)((a) & 3) * ((Shorts)((Words)(b) << 8) >> 8) \
            + (Shorts)((a) >> 8) * ((Shorts)(b) >> 8))
#define PAIR_PRODUCTS(a, b) \
    ({ Sums x_ = (Sums)(a), y_ = (Sums)(b); \
       ((Sums)((Bits)x_ << 16) >> 16) * ((Sums)((Bits)y_ << 16) >> 16) + (x_ >> 16) * (y_ >> 16); })
#define LARGER(a, b) ({ Sums x_ = (a), y_ = (b), is_x_ = x_ > y_; (x_ & is_x_) | (y_ & ~is_x_); })
#define WIDEN(halves) \
    ((Floats)((Sums){(halves)[0], (halves)[1], (halves)[2], (halves)[3]} << 13) * 0x1p112f)
#define BITS_OF_BOTH(a, b) \
    (Longs){__builtin_popcountll((a)[0]) + __builtin_popcountll((b)[0]), \
            __builtin_popcountll((a)[1]) + __builtin_popcountll((b)[1])}
#define SIGNS(a) (int)((a)[0] >> 63 | (a)[1] >> 63 << 1)
#include "in_path.h"

#undef TEMPLATE
