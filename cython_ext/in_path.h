/* One turn of each_path.h: names the path's vectors, includes the template, and forgets the path. */
#define VECTOR(element, name) \
    typedef element name __attribute__((vector_size(WIDTH), aligned(1), may_alias))
#define Bytes NAME(Bytes)
#define Words NAME(Words)
#define Shorts NAME(Shorts)
#define Bits NAME(Bits)
#define Sums NAME(Sums)
#define Longs NAME(Longs)
#define Floats NAME(Floats)
#define Doubles NAME(Doubles)
VECTOR(uint8_t, Bytes);
VECTOR(uint16_t, Words);
VECTOR(int16_t, Shorts);
VECTOR(uint32_t, Bits);
VECTOR(int32_t, Sums);
VECTOR(uint64_t, Longs);
VECTOR(float, Floats);
VECTOR(double, Doubles);

#include TEMPLATE

#undef VECTOR
#undef Bytes
#undef Words
#undef Shorts
#undef Bits
#undef Sums
#undef Longs
#undef Floats
#undef Doubles
#undef NAME
#undef TARGET
#undef WIDTH
#undef REGISTERS
#undef REPEATED
#undef LOOK_UP
#undef PICK
#undef PAIR_SUMS
#undef PAIR_PRODUCTS
#undef LARGER
#undef WIDEN
#undef BITS_OF_BOTH
#undef SIGNS
