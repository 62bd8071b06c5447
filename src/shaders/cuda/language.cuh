// What makes CUDA C++ read the syntax that the generators write, which is WGSL's.
using u32 = unsigned;
using i32 = int;
using f32 = float;
using bf16 = unsigned short;

template <class T>
struct alignas(16) vec4 {
  vec4() = default;
  explicit vec4(T all) : x(all), y(all), z(all), w(all) {}
  vec4(T x, T y, T z, T w) : x(x), y(y), z(z), w(w) {}

  T x, y, z, w;
};
using vec4f = vec4<f32>;
using vec4i = vec4<i32>;
using vec4u = vec4<u32>;

template <class To, class From>
To bitcast(From value) {
  return __builtin_bit_cast(To, value);
}

template <class T>
T select(T if_false, T if_true, bool condition) {
  return condition ? if_true : if_false;
}

template <class T>
T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
T max(T a, T b) {
  return a > b ? a : b;
}
template <class T>
T clamp(T x, T low, T high) {
  return min(max(x, low), high);
}

// These two keep NaN.
inline f32 min(f32 a, f32 b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
inline f32 max(f32 a, f32 b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

inline f32 exp2(f32 x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline i32 abs(i32 x) { return ::abs(x); }
inline f32 abs(f32 x) { return fabsf(x); }
inline f32 sign(f32 x) { return copysignf(1.0f, x); }
inline f32 floor(f32 x) { return floorf(x); }
inline f32 round(f32 x) { return rintf(x); }
inline f32 sqrt(f32 x) { return sqrtf(x); }
inline f32 inverseSqrt(f32 x) { return rsqrtf(x); }
inline f32 exp(f32 x) { return expf(x); }
inline f32 log(f32 x) { return logf(x); }
inline f32 log2(f32 x) { return log2f(x); }
inline f32 sin(f32 x) { return __sinf(x); }
inline f32 cos(f32 x) { return __cosf(x); }
inline f32 fma(f32 a, f32 b, f32 c) { return fmaf(a, b, c); }
inline f32 fg_pow(f32 base, f32 exponent) { return powf(base, exponent); }
inline u32 firstTrailingBit(u32 x) { return __ffs(x) - 1; }

#ifdef ROUGH
// P(N(0, 1) < x) = (1 + tanh(x (a + b x^2 + c x^4))) / 2 gives the GELU to 3e-5, and its slope to
// 2e-4.
constexpr f32 gelu_a = 0.7975078f, gelu_b = 0.03700565f, gelu_c = -0.000351517f;
inline f32 gelu_square(f32 x) { return fminf(x * x, 49.0f); }
inline f32 gelu_share(f32 x) {
  f32 t = x * fma(fma(gelu_c, gelu_square(x), gelu_b), gelu_square(x), gelu_a);
  asm("tanh.approx.f32 %0, %0;" : "+f"(t));
  return fma(t, 0.5f, 0.5f);
}
inline f32 fg_gelu(f32 x) { return x * gelu_share(x); }
inline f32 fg_gelu_slope(f32 x) {
  const f32 share = gelu_share(x);
  const f32 steepness =
      fma(fma(10 * gelu_c, gelu_square(x), 6 * gelu_b), gelu_square(x), 2 * gelu_a);
  return fma(x * share * (1 - share), steepness, share);
}
#endif

#define EACH_LANE(f) {f(x), f(y), f(z), f(w)}
#define ADD(lane) a.lane + b.lane
#define SUBTRACT(lane) a.lane - b.lane
#define MULTIPLY(lane) a.lane* b.lane
#define LARGER(lane) max(a.lane, b.lane)
#define FUSED(lane) fma(a.lane, b.lane, c.lane)
#define POWER(lane) exp2(a.lane)
inline vec4f operator+(vec4f a, vec4f b) { return EACH_LANE(ADD); }
inline vec4f operator-(vec4f a, vec4f b) { return EACH_LANE(SUBTRACT); }
inline vec4f operator*(vec4f a, vec4f b) { return EACH_LANE(MULTIPLY); }
inline vec4f max(vec4f a, vec4f b) { return EACH_LANE(LARGER); }
inline vec4f fma(vec4f a, vec4f b, vec4f c) { return EACH_LANE(FUSED); }
inline vec4f exp2(vec4f a) { return EACH_LANE(POWER); }
inline void operator+=(vec4f& a, vec4f b) { a = a + b; }
inline void operator*=(vec4f& a, f32 b) { a = a * vec4f(b); }

inline void barrier() { __syncthreads(); }
inline u32 fg_uniform(u32, u32 value) { return value; }
template <class T>
T fg_shuffle(T value, u32 mask) {
  return __shfl_xor_sync(~0u, value, mask);
}

/// Two floats as bf16, the first in the low half.
inline u32 pack(f32 low, f32 high) {
  u32 both;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(both) : "f"(high), "f"(low));
  return both;
}

// Memory, as the bits of f32 or i32.

inline u32 load(const u32* at) { return *at; }
inline u32 load(const bf16* at) { return u32(*at) << 16; }
inline vec4u load_four(const u32* at) {
  return bitcast<vec4u>(*reinterpret_cast<const uint4*>(at));
}
inline vec4u load_four(const bf16* at) {
  const uint2 pairs = *reinterpret_cast<const uint2*>(at);
  return {pairs.x << 16, pairs.x & 0xffff0000u, pairs.y << 16, pairs.y & 0xffff0000u};
}

inline void store(u32* at, u32 bits) { *at = bits; }
inline void store(bf16* at, u32 bits) { *at = pack(bitcast<f32>(bits), 0.0f); }
inline void store_four(u32* at, vec4u bits) {
  *reinterpret_cast<uint4*>(at) = bitcast<uint4>(bits);
}
inline void store_four(bf16* at, vec4u bits) {
  const auto v = bitcast<vec4f>(bits);
  *reinterpret_cast<uint2*>(at) = {pack(v.x, v.y), pack(v.z, v.w)};
}

/// A kernel may start while those before it are ending, but touches no memory until they have.
inline void await_predecessors() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\n griddepcontrol.launch_dependents;" ::: "memory");
#endif
}
