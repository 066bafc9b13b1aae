/* One name for each vector instruction that the core uses. vector.pxd says what they do.
 *
 * The prefix of an operation tells what it works on:
 *     v_  v_doubles, which has V_WIDTH doubles
 *     f_  v_floats, which has twice as many floats
 *     p_  v_pairs, which has as many pairs of 16-bit integers as there are floats
 *     i_  v_integers, which has a 32-bit integer for each pair
 *
 * These are macros, and some use an argument twice, so arguments must have no side effects. */
#ifndef MC_VECTOR_H
#define MC_VECTOR_H

#include <stdint.h>

/* ---- ARM, with NEON ---- */
#if defined(__aarch64__) || defined(_M_ARM64)

#include <arm_neon.h>

enum { V_WIDTH = 2 };
typedef float64x2_t v_doubles;
typedef float32x4_t v_floats;
typedef int16x4x2_t v_pairs; /* val[0] has the first of each pair, and val[1] the second */
typedef int32x4_t v_integers;

#define v_load vld1q_f64
#define v_load_widened(address) vcvt_f64_f32(vld1_f32(address))
#define v_store vst1q_f64
#define v_splat vdupq_n_f64
#define v_add vaddq_f64
#define v_subtract vsubq_f64
#define v_multiply vmulq_f64
#define v_divide vdivq_f64
#define v_square_root vsqrtq_f64
#define v_minimum vminq_f64
#define v_maximum vmaxq_f64
#define v_if_less(a, b, then, otherwise) vbslq_f64(vcltq_f64(a, b), then, otherwise)
#define v_any_less(a, b) (vmaxvq_u32(vreinterpretq_u32_u64(vcltq_f64(a, b))) != 0)
#define v_any_at_most(a, b) (vmaxvq_u32(vreinterpretq_u32_u64(vcleq_f64(a, b))) != 0)
#define v_lanes_at_most(a, b) \
    ((unsigned)(vgetq_lane_u64(vcleq_f64(a, b), 0) & 1) | \
     (unsigned)(vgetq_lane_u64(vcleq_f64(a, b), 1) & 2))
#define v_minus_half_bits(bits, a) \
    vreinterpretq_f64_u64(vsubq_u64(vdupq_n_u64(bits), vshrq_n_u64(vreinterpretq_u64_f64(a), 1)))

#define f_load vld1q_f32
#define f_splat vdupq_n_f32
#define f_store vst1q_f32
#define f_add vaddq_f32
#define f_maximum vmaxq_f32
#define f_subtract vsubq_f32
#define f_multiply vmulq_f32
#define f_any_at_most(a, b) (vmaxvq_u32(vcleq_f32(a, b)) != 0)
static const uint32_t LANE_BITS[4] = {1, 2, 4, 8};
#define f_lanes_at_most(a, b) vaddvq_u32(vandq_u32(vcleq_f32(a, b), vld1q_u32(LANE_BITS)))

#define p_load(address) vld2_s16((const int16_t *)(address))
#define p_splat(address) vld2_dup_s16((const int16_t *)(address))

#define i_zero() vdupq_n_s32(0)
#define i_add_products(sums, a, b) \
    vmlal_s16(vmlal_s16(sums, (a).val[0], (b).val[0]), (a).val[1], (b).val[1])
#define i_to_floats vcvtq_f32_s32
#define i_load vld1q_s32
#define i_store vst1q_s32
#define i_leading_halves(address) vld2q_s32((const int32_t *)(address)).val[1]
#define i_splat vdupq_n_s32
#define i_add vaddq_s32
#define i_shift_left(a, bits) vshlq_s32(a, vdupq_n_s32(bits))
#define i_shift_right(a, bits) vshlq_s32(a, vdupq_n_s32(-(bits)))
#define i_minimum vminq_s32
#define i_maximum vmaxq_s32
#define i_lanes_equal(a, b) vaddvq_u32(vandq_u32(vceqq_s32(a, b), vld1q_u32(LANE_BITS)))

/* ---- x86: first what differs between its instruction sets, and then what they share ---- */
#else

#include <immintrin.h>

#if defined(__AVX512F__)

enum { V_WIDTH = 8 };
typedef __m512d v_doubles;
typedef __m512 v_floats;
typedef __m512i v_pairs;

#define X86(name) _mm512_##name
#define v_load_widened(address) _mm512_cvtps_pd(_mm256_loadu_ps(address))
#define v_if_less(a, b, then, otherwise) \
    _mm512_mask_blend_pd(_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ), otherwise, then)
#define v_any_less(a, b) (_mm512_cmp_pd_mask(a, b, _CMP_LT_OQ) != 0)
#define v_lanes_at_most(a, b) ((unsigned)_mm512_cmp_pd_mask(a, b, _CMP_LE_OQ))
#define v_minus_half_bits(bits, a) \
    _mm512_castsi512_pd( \
        _mm512_sub_epi64(_mm512_set1_epi64(bits), _mm512_srli_epi64(_mm512_castpd_si512(a), 1)))
#define f_lanes_at_most(a, b) ((unsigned)_mm512_cmp_ps_mask(a, b, _CMP_LE_OQ))
#define p_load _mm512_loadu_si512
#define X86_STORE _mm512_storeu_si512
#define X86_ODD_WORDS(a, b) \
    _mm512_permutex2var_epi32( \
        a, _mm512_setr_epi32(1, 3, 5, 7, 9, 11, 13, 15, 17, 19, 21, 23, 25, 27, 29, 31), b)
#define X86_MINIMUM _mm512_min_epi32
#define X86_MAXIMUM _mm512_max_epi32
#define X86_EQUAL _mm512_cmpeq_epi32_mask

#elif defined(__AVX2__)

enum { V_WIDTH = 4 };
typedef __m256d v_doubles;
typedef __m256 v_floats;
typedef __m256i v_pairs;

#define X86(name) _mm256_##name
#define v_load_widened(address) _mm256_cvtps_pd(_mm_loadu_ps(address))
#define v_if_less(a, b, then, otherwise) \
    _mm256_blendv_pd(otherwise, then, _mm256_cmp_pd(a, b, _CMP_LT_OQ))
#define v_any_less(a, b) (_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LT_OQ)) != 0)
#define v_lanes_at_most(a, b) ((unsigned)_mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ)))
#define v_minus_half_bits(bits, a) \
    _mm256_castsi256_pd( \
        _mm256_sub_epi64(_mm256_set1_epi64x(bits), _mm256_srli_epi64(_mm256_castpd_si256(a), 1)))
#define f_lanes_at_most(a, b) ((unsigned)_mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_LE_OQ)))
#define p_load(address) _mm256_loadu_si256((const __m256i *)(address))
#define X86_STORE(address, a) _mm256_storeu_si256((__m256i *)(address), a)
#define X86_ODD_WORDS(a, b) \
    _mm256_permute4x64_epi64( \
        _mm256_castps_si256( \
            _mm256_shuffle_ps(_mm256_castsi256_ps(a), _mm256_castsi256_ps(b), 0xDD)), \
        0xD8)
#define X86_MINIMUM _mm256_min_epi32
#define X86_MAXIMUM _mm256_max_epi32
#define X86_EQUAL(a, b) _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(a, b)))

#else /* SSE2, which every x86-64 processor has */

enum { V_WIDTH = 2 };
typedef __m128d v_doubles;
typedef __m128 v_floats;
typedef __m128i v_pairs;

#define X86(name) _mm_##name
#define v_load_widened(address) \
    _mm_cvtps_pd(_mm_castsi128_ps(_mm_loadl_epi64((const __m128i *)(address))))
#define v_if_less(a, b, then, otherwise) \
    _mm_or_pd(_mm_and_pd(_mm_cmplt_pd(a, b), then), _mm_andnot_pd(_mm_cmplt_pd(a, b), otherwise))
#define v_any_less(a, b) (_mm_movemask_pd(_mm_cmplt_pd(a, b)) != 0)
#define v_lanes_at_most(a, b) ((unsigned)_mm_movemask_pd(_mm_cmple_pd(a, b)))
#define v_minus_half_bits(bits, a) \
    _mm_castsi128_pd(_mm_sub_epi64(_mm_set1_epi64x(bits), _mm_srli_epi64(_mm_castpd_si128(a), 1)))
#define f_lanes_at_most(a, b) ((unsigned)_mm_movemask_ps(_mm_cmple_ps(a, b)))
#define p_load(address) _mm_loadu_si128((const __m128i *)(address))
#define X86_STORE(address, a) _mm_storeu_si128((__m128i *)(address), a)
#define X86_ODD_WORDS(a, b) \
    _mm_castps_si128(_mm_shuffle_ps(_mm_castsi128_ps(a), _mm_castsi128_ps(b), 0xDD))
/* SSE2 has no minimum of 32-bit integers. This is what turns a into b where a is the larger. */
#define X86_SWAP_BITS(a, b) _mm_and_si128(_mm_cmpgt_epi32(a, b), _mm_xor_si128(a, b))
#define X86_MINIMUM(a, b) _mm_xor_si128(a, X86_SWAP_BITS(a, b))
#define X86_MAXIMUM(a, b) _mm_xor_si128(b, X86_SWAP_BITS(a, b))
#define X86_EQUAL(a, b) _mm_movemask_ps(_mm_castsi128_ps(_mm_cmpeq_epi32(a, b)))

#endif

/* gcc's own integer vector has 64-bit lanes. If the sums have that type, it copies each of them on
 * every turn of a loop, so they get a type with 32-bit lanes. */
#if defined(__GNUC__)
typedef int v_integers __attribute__((vector_size(sizeof(v_pairs))));
#define V_CAST(type, value) ((type)(value))
#else
typedef v_pairs v_integers;
#define V_CAST(type, value) (value)
#endif

#define v_load X86(loadu_pd)
#define v_store X86(storeu_pd)
#define v_splat X86(set1_pd)
#define v_add X86(add_pd)
#define v_subtract X86(sub_pd)
#define v_multiply X86(mul_pd)
#define v_divide X86(div_pd)
#define v_square_root X86(sqrt_pd)
#define v_minimum X86(min_pd)
#define v_maximum X86(max_pd)
#define v_any_at_most(a, b) (v_lanes_at_most(a, b) != 0)

#define f_load X86(loadu_ps)
#define f_splat X86(set1_ps)
#define f_store X86(storeu_ps)
#define f_add X86(add_ps)
#define f_maximum X86(max_ps)
#define f_subtract X86(sub_ps)
#define f_multiply X86(mul_ps)
#define f_any_at_most(a, b) (f_lanes_at_most(a, b) != 0)

#define p_splat(address) X86(set1_epi32)(*(address))

#define i_zero() V_CAST(v_integers, X86(set1_epi32)(0))
#define i_add_products(sums, a, b) \
    V_CAST(v_integers, X86(add_epi32)(V_CAST(v_pairs, sums), X86(madd_epi16)(a, b)))
#define i_to_floats(sums) X86(cvtepi32_ps)(V_CAST(v_pairs, sums))
#define i_load(address) V_CAST(v_integers, p_load(address))
#define i_store(address, a) X86_STORE(address, V_CAST(v_pairs, a))
#define i_leading_halves(address) \
    V_CAST(v_integers, X86_ODD_WORDS(p_load(address), p_load((address) + V_WIDTH)))
#define i_splat(value) V_CAST(v_integers, X86(set1_epi32)(value))
#define i_add(a, b) V_CAST(v_integers, X86(add_epi32)(V_CAST(v_pairs, a), V_CAST(v_pairs, b)))
#define i_shift_left(a, bits) V_CAST(v_integers, X86(slli_epi32)(V_CAST(v_pairs, a), bits))
#define i_shift_right(a, bits) V_CAST(v_integers, X86(srai_epi32)(V_CAST(v_pairs, a), bits))
#define i_minimum(a, b) V_CAST(v_integers, X86_MINIMUM(V_CAST(v_pairs, a), V_CAST(v_pairs, b)))
#define i_maximum(a, b) V_CAST(v_integers, X86_MAXIMUM(V_CAST(v_pairs, a), V_CAST(v_pairs, b)))
#define i_lanes_equal(a, b) ((unsigned)X86_EQUAL(V_CAST(v_pairs, a), V_CAST(v_pairs, b)))

#endif

/* ---- Only AVX-512 can close up the gaps in a vector ---- */

static inline int copy_marked(int32_t *out, const int32_t *values, const int32_t *marks) {
#ifdef __AVX512F__
    const __mmask16 chosen = _mm512_movepi32_mask(p_load(marks));
    X86_STORE(out, _mm512_maskz_compress_epi32(chosen, p_load(values)));
    return _mm_popcnt_u32(chosen);
#else
    int count = 0;
    for (int i = 0; i < 16; i++) {
        out[count] = values[i];
        count += marks[i] < 0;
    }
    return count;
#endif
}

#endif /* MC_VECTOR_H */
