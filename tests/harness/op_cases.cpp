// The list itself.
#include "harness/op_case.h"

namespace fg::test {

// NOLINTNEXTLINE(cppcoreguidelines-macro-usage)
#define OP(...)                                                                            \
  [=](const Tensors& in) -> Tensor {                                                       \
    [[maybe_unused]] const auto [a, b, c] = std::tie(in[0], in[1 % in.size()], in.back()); \
    return __VA_ARGS__;                                                                    \
  }

std::vector<OpCase> op_cases(const Sizes& sizes) {
  // NOLINTBEGIN(readability-identifier-naming): as in the Python
  const int64_t B = sizes.batch;
  const int64_t M = sizes.rows;
  const int64_t N = sizes.cols;
  // NOLINTEND(readability-identifier-naming)
  const InputSpec x{{B, M, N}};
  const InputSpec positive{{B, M, N}, DType::f32, 0.25, 3};
  const InputSpec probability{{B, M, N}, DType::f32, 0.02, 0.98};
  const InputSpec ints{{B, M, N}, DType::i32, -3, 4};
  const InputSpec flags{{B, M, N}, DType::boolean, 0, 2};
  const InputSpec classes{{B, M}, DType::i32, 0, static_cast<double>(N)};
  const InputSpec heads{{B, 4, M, N / 8 + N % 2}};
  const InputSpec few_heads{heads.shape.with(1, 2).with(2, M + 3)};
  const InputSpec padding{{B, 1, 1, M}, DType::boolean, 0.9, 2};
  const InputSpec even_heads{heads.shape.with(3, heads.shape[3] * 2)};
  const int64_t side = 3 + M / 8;
  const int64_t channels = 2 + N / 32 * 2;
  const InputSpec image{{B, channels, side, side + N % 2}};
  const InputSpec signal{{B, channels, M + 2}};

  // clang-format off
  return {
    {"add",            {x, x},              OP(a + b),                 "a + b"},
    {"add_row",        {x, {{N}}},          OP(a + b),                 "a + b"},
    {"add_outer",      {{{B, M, 1}}, {{N}}}, OP(a + b),                "a + b"},
    {"add_ints",       {ints, ints},        OP(a * b - a + 2),         "a * b - a + 2"},
    {"subtract",       {x, x},              OP(a - b),                 "a - b"},
    {"multiply",       {x, {{M, 1}}},       OP(a * b),                 "a * b"},
    {"divide",         {x, positive},       OP(a / b),                 "a / b"},
    {"scalars",        {positive},          OP(2 / a - (1.5 - a) * 3 + a / 7), "2 / a - (1.5 - a) * 3 + a / 7"},
    {"promote",        {x, ints},           OP(a * b),                 "a * b"},
    {"negate",         {x},                 OP(-a),                    "-a"},
    {"minimum",        {x, x},              OP(minimum(a, b)),         "torch.minimum(a, b)"},
    {"maximum",        {x, x},              OP(maximum(a, b)),         "torch.maximum(a, b)"},
    {"clamp",          {x},                 OP(clamp(a, -1, 0.5)),     "a.clamp(-1, 0.5)"},
    {"pow",            {positive, x},       OP(pow(a, b)),             "a ** b"},
    {"pow_whole",      {x},                 OP(pow(a, 5)),             "a ** 5"},
    {"square",         {x},                 OP(square(a)),             "a.square()"},
    {"sqrt",           {positive},          OP(sqrt(a)),               "a.sqrt()"},
    {"rsqrt",          {positive},          OP(rsqrt(a)),              "a.rsqrt()"},
    {"exp",            {x},                 OP(exp(a)),                "a.exp()"},
    {"log",            {positive},          OP(log(a)),                "a.log()"},
    {"abs",            {x},                 OP(abs(a)),                "a.abs()"},
    {"floor",          {x},                 OP(floor(a)),              "a.floor()"},
    {"sin",            {{x.shape, DType::f32, -100, 100}}, OP(sin(a)), "a.sin()"},
    {"cos",            {{x.shape, DType::f32, -100, 100}}, OP(cos(a)), "a.cos()"},
    {"erf",            {x},                 OP(erf(a)),                "a.erf()"},
    {"relu",           {x},                 OP(relu(a)),               "a.relu()"},
    {"leaky_relu",     {x},                 OP(leaky_relu(a, 0.1)),    "F.leaky_relu(a, 0.1)"},
    {"silu",           {x},                 OP(silu(a)),               "F.silu(a)"},
    {"gelu_tanh",      {x},                 OP(gelu_tanh(a)),          "F.gelu(a, approximate='tanh')"},
    {"tanh",           {x},                 OP(tanh(a)),               "a.tanh()"},
    {"sigmoid",        {x},                 OP(sigmoid(a)),            "a.sigmoid()"},
    {"softplus",       {x},                 OP(softplus(a)),           "F.softplus(a)"},
    {"gelu",           {x},                 OP(gelu(a)),               "F.gelu(a)"},

    {"less",           {x, x},              OP(a < b),                 "a < b"},
    {"compare_ints",   {ints, ints},        OP((a >= b) & (a != 0)),   "(a >= b) & (a != 0)"},
    {"logic",          {flags, flags},      OP((!a) | (a == b)),       "~a | (a == b)"},
    {"where",          {flags, x, x},       OP(where(a, b, c)),        "torch.where(a, b, c)"},
    {"cast_to_int",    {x},                 OP(cast(a, DType::i32)),   "a.int()"},
    {"cast_to_float",  {ints},              OP(cast(a, DType::f32)),   "a.to(real)"},
    {"stop_gradient",  {x},                 OP(a * stop_gradient(a)),  "a * a.detach()"},

    {"sum",            {x},                 OP(sum(a)),                "a.sum()"},
    {"sum_rows",       {x},                 OP(sum(a, -1)),            "a.sum(-1)"},
    {"sum_columns",    {x},                 OP(sum(a, {0, 1})),        "a.sum((0, 1))"},
    {"sum_apart",      {x},                 OP(sum(a, {0, 2}, true)),  "a.sum((0, 2), keepdim=True)"},
    {"sum_flags",      {flags},             OP(sum(a, 1)),             "a.sum(1)"},
    {"mean",           {x},                 OP(mean(a, 1)),            "a.mean(1)"},
    {"variance",       {{{B, M, N + 1}}},   OP(variance(a, -1)),       "a.var(-1)"},
    {"variance_biased", {x},                OP(variance(a, {0, 1}, true, 0)), "a.var((0, 1), keepdim=True, correction=0)"},
    {"max",            {x},                 OP(max(a, -1)),            "a.amax(-1)"},
    {"max_ints",       {ints},              OP(max(a, 0)),             "a.amax(0)"},
    {"min",            {x},                 OP(min(a, {0, 1})),        "a.amin((0, 1))"},
    {"argmax",         {x},                 OP(argmax(a, -1)),         "a.argmax(-1)"},
    {"argmax_ties",    {ints},              OP(argmax(a, 1)),          "a.argmax(1)"},
    {"argmin",         {x},                 OP(argmin(a, 0, true)),    "a.argmin(0, keepdim=True)"},
    {"top_k",          {{{B, M, N + 2}}},   OP(top_k(a, 3).values),    "a.topk(3).values"},
    {"top_k_indices",  {{{B, M + 7, N}}},   OP(top_k(a, M / 2 + 5, 1).indices), "a.topk(M // 2 + 5, 1).indices"},
    {"top_k_ties",     {{{B, M, N + 2}, DType::i32, 0, 9}}, OP(top_k(a, 3).indices), "a.argsort(descending=True, stable=True)[..., :3]"},
    {"cumsum",         {x},                 OP(cumsum(a, -1)),         "a.cumsum(-1)"},
    {"cumsum_down",    {x},                 OP(cumsum(a, 1)),          "a.cumsum(1)"},
    {"cumsum_ints",    {ints},              OP(cumsum(a, 2)),          "a.cumsum(2)"},
    {"softmax",        {x},                 OP(softmax(a)),            "a.softmax(-1)"},
    {"softmax_down",   {x},                 OP(softmax(a, 1)),         "a.softmax(1)"},
    {"log_softmax",    {x},                 OP(log_softmax(a)),        "a.log_softmax(-1)"},
    {"layer_norm",     {x},                 OP(layer_norm(a)),         "F.layer_norm(a, (N,))"},
    {"rms_norm",       {x},                 OP(rms_norm(a)),           "F.rms_norm(a, (N,), eps=1e-5)"},

    // PyTorch's views are made contiguous, as every result here is.
    {"reshape",        {x},                 OP(reshape(a, {N, -1})),   "a.reshape(N, -1).clone()"},
    {"permute",        {x},                 OP(permute(a, {2, 0, 1})), "a.permute(2, 0, 1).contiguous()"},
    {"swap_axes",      {x},                 OP(swap_axes(a, 0, 1)),    "a.transpose(0, 1).contiguous()"},
    {"regroup",        {x},                 OP(swap_axes(reshape(swap_axes(a, 1, 2), {M, -1}), 0, 1)), "a.mT.reshape(M, -1).T.contiguous()"},
    {"broadcast_to",   {{{M, 1}}},          OP(broadcast_to(a, {B, M, N})), "a.expand(B, M, N).contiguous()"},
    {"slice",          {x},                 OP(slice(a, 1, 1, -1)),    "a[:, 1:-1].clone()"},
    {"slice_step",     {x},                 OP(slice(a, 2, 0, N, 3)),  "a[..., ::3].clone()"},
    {"flip",           {x},                 OP(flip(a, -1)),           "a.flip(-1)"},
    {"split",          {{{B, M, 2 * N}}},   OP(split(a, 2, -1)[0] * split(a, 2, -1)[1]), "torch.mul(*a.chunk(2, -1))"},
    {"split_sizes",    {{{B, M + 1, N}}},   OP(split(a, {1, M}, 1)[1]), "a.split((1, M), 1)[1].clone()"},
    {"stack",          {x, x},              OP(stack({a, b}, 1)),      "torch.stack((a, b), 1)"},
    {"windows",        {{{B, M + 4, N}}},   OP(windows(a, 1, 5, 2)),   "a.unfold(1, 5, 2).mT.contiguous()"},
    {"concat",         {x, {{B, 3, N}}},    OP(concat({a, b, a}, 1)),  "torch.cat((a, b, a), 1)"},
    {"pad",            {x},                 OP(pad(a, -1, 1, 2, 0.5)), "F.pad(a, (1, 2), value=0.5)"},
    {"split_heads",    {{{B, M, 3 * N}}},   OP(split_heads(a, 3)),     "a.unflatten(-1, (3, N)).transpose(1, 2).contiguous()"},
    {"merge_heads",    {heads},             OP(merge_heads(a)),        "a.transpose(1, 2).flatten(2)"},

    {"arange",         {x},                 OP(a * arange(N)),         "a * torch.arange(N)"},
    {"embedding",      {{{N, N}}, classes}, OP(embedding(a, b)),       "F.embedding(b, a)"},
    {"one_hot",        {classes},           OP(one_hot(a, N)),         "F.one_hot(a, N).to(real)"},
    {"take_along_axis", {x, {{B, M, 3}, DType::i32, 0, classes.high}}, OP(take_along_axis(a, b, -1)), "a.take_along_dim(b, -1)"},
    {"take_along_middle", {x, {{1, 5, N}, DType::i32, 0, static_cast<double>(M)}}, OP(take_along_axis(a, b, 1)), "a.take_along_dim(b, 1)"},
    {"embedding_bag",  {{{N, N}}, {{B, M, 9}, DType::i32, 0, static_cast<double>(N)}, {{B, M, 9}}}, OP(embedding_bag(a, b, relu(c))),
        "F.embedding_bag(b.view(-1, 9), a, mode='sum', per_sample_weights=c.relu().view(-1, 9)).view(B, M, N)"},
    {"update_slices",  {{{B, M + 2, N}}, x, {{B}, DType::i32, 0, 3}}, OP(update_slice(a, b, 1, c)),
        "a.scatter(1, (c[:, None] + torch.arange(M))[..., None].expand_as(b), b)"},
    {"update_slice",   {{{B, M + 2, N}}, x, {{}, DType::i32, 0, 3}}, OP(update_slice(a, b, 1, c)), "a.slice_scatter(b, 1, c, c + M)"},

    {"matmul",         {x, {{N, M}}},       OP(matmul(a, b)),          "a @ b"},
    {"matmul_nt",      {x, {{N, N}}},       OP(matmul(a, swap_axes(b, 0, 1))), "a @ b.T"},
    {"matmul_thin",    {{{B, N}}, {{4 * M + 1, N}}}, OP(matmul(a, swap_axes(b, 0, 1))), "a @ b.T"},
    {"matmul_batched", {x, x},              OP(matmul(swap_axes(a, 1, 2), b)), "a.mT @ b"},
    {"matmul_broadcast", {{{B, 1, M, N}}, {{2, N, 5}}}, OP(matmul(a, b)), "a @ b"},
    {"matmul_vector",  {x, {{N}}},          OP(matmul(a, b)),          "a @ b"},
    {"vector_matmul",  {{{M}}, x},          OP(matmul(a, b)),          "a @ b"},

    {"attention",      {heads, heads, heads}, OP(attention(a, b, c)),  "sdpa(a, b, c)"},
    {"attention_causal", {heads, heads, heads}, OP(attention(a, b, c, {.causal = true})), "sdpa(a, b, c, is_causal=True)"},
    {"attention_padded", {heads, heads, padding}, OP(attention(a, b, b, {.mask = c, .scale = 0.5})), "sdpa(a, b, b, c, scale=0.5)"},
    {"attention_grouped", {heads, few_heads, few_heads}, OP(attention(a, b, c)), "sdpa(a, b, c, enable_gqa=True)"},
    {"attention_cached", {heads, few_heads, {{}, DType::i32, static_cast<double>(M) + 1, static_cast<double>(M) + 3}},
        OP(attention(a, b, b, {.causal = true, .length = c})),
        "sdpa(a, b[:, :, :c], b[:, :, :c], torch.ones(M, c).tril(c - M) > 0, enable_gqa=True)"},
    {"attention_decoding", {{{B, 4, 1, N / 8 * 2 + N % 2 + 14}}, {{B, 2, M + 3, N / 8 * 2 + N % 2 + 14}}, {{B}, DType::i32, 1, static_cast<double>(M) + 4}},
        OP(attention(a, b, b, {.causal = true, .length = c})),
        "sdpa(a, b, b, (torch.arange(M + 3) < c[:, None])[:, None, None], enable_gqa=True)"},
    {"attention_dropout", {heads, heads, heads}, OP(attention(a, b, c, {.causal = true, .dropout = 0.25})),
        "sdpa(a, b, c, is_causal=True, dropout_p=0.25)", true},
    {"attention_weights", {heads, heads},   OP(attention_weights(a, b, {.causal = true})),
        "(a @ b.mT / a.shape[-1] ** 0.5 + torch.full((M, M), -torch.inf).triu(1)).softmax(-1)"},
    {"rotary",         {even_heads},        OP(rotary(a)),             "rotary(a, halves=False, offset=0)"},
    {"rotary_offsets", {even_heads, {{B}, DType::i32, 1, 9}}, OP(rotary(a, {.offset = b})), "rotary(a, halves=False, offset=b.view(B, 1, 1, 1))"},
    {"recompute",      {x, {{N, N}}},       OP(a * recompute([&] { return tanh(matmul(layer_norm(a), b) / N); })), "a * (F.layer_norm(a, [N]) @ b / N).tanh()"},
    {"rotary_halves",  {even_heads, {{}, DType::i32, 1, 9}}, OP(rotary(a, {.halves = true, .offset = b})), "rotary(a, halves=True, offset=b)"},

    {"conv2d",         {image, {{2 * channels, channels, 3, 3}}}, OP(conv2d(a, b, {.padding = 1})), "F.conv2d(a, b, padding=1)"},
    {"conv2d_strided", {image, {{channels + 1, channels, 3, 2}}}, OP(conv2d(a, b, {.stride = 2, .padding = {0, 1}})), "F.conv2d(a, b, stride=2, padding=(0, 1))"},
    {"conv2d_grouped", {image, {{2 * channels, channels / 2, 2, 3}}}, OP(conv2d(a, b, {.groups = 2})), "F.conv2d(a, b, groups=2)"},
    {"conv2d_depthwise", {image, {{channels, 1, 3, 3}}}, OP(conv2d(a, b, {.padding = 1, .groups = channels})), "F.conv2d(a, b, padding=1, groups=len(b))"},
    {"conv1d",         {signal, {{channels, channels, 3}}}, OP(conv1d(a, b, {.padding = 2})), "F.conv1d(a, b, padding=2)"},
    {"conv1d_pointwise", {signal, {{channels, channels, 1}}}, OP(conv1d(a, b, {.padding = 1})), "F.conv1d(a, b, padding=1)"},
    {"conv1d_strided", {signal, {{4, channels / 2, 2}}}, OP(conv1d(a, b, {.stride = 3, .groups = 2})), "F.conv1d(a, b, stride=3, groups=2)"},
    {"max_pool2d",     {image},             OP(max_pool2d(a, 2)),      "F.max_pool2d(a, 2)"},
    {"max_pool2d_padded", {image},          OP(max_pool2d(a, 3, {.stride = 2, .padding = 1})), "F.max_pool2d(a, 3, 2, 1)"},
    {"avg_pool2d",     {image},             OP(avg_pool2d(a, 2)),      "F.avg_pool2d(a, 2)"},
    {"avg_pool2d_padded", {image},          OP(avg_pool2d(a, {3, 2}, {.stride = 1, .padding = 1})), "F.avg_pool2d(a, (3, 2), 1, 1)"},
    {"upsample_nearest", {image},           OP(upsample_nearest(a, {2, 3})), "F.interpolate(a, scale_factor=(2, 3))"},

    {"dropout",        {x},                 OP(dropout(a, 0.3)),       "F.dropout(a, 0.3)", true},
    {"uniform",        {x},                 OP(uniform(a.shape())),    "torch.rand_like(a)", true},
    {"normal",         {x},                 OP(normal(a.shape())),     "torch.randn_like(a)", true},
    {"categorical",    {x},                 OP(categorical(a)),        "a.flatten(0, 1).softmax(-1).multinomial(1)", true},

    {"cross_entropy",  {x, classes},        OP(cross_entropy(a, b)),   "F.cross_entropy(a.flatten(0, 1), b.flatten())"},
    {"cross_entropy_each", {x, classes},    OP(cross_entropy(a, b, {.reduction = Reduction::none, .ignore = 1})),
        "F.cross_entropy(a.flatten(0, 1), b.flatten(), reduction='none', ignore_index=1).view(B, M)"},
    {"cross_entropy_smoothed", {x, classes}, OP(cross_entropy(a, b, {.ignore = 2, .label_smoothing = 0.1})),
        "F.cross_entropy(a.flatten(0, 1), b.flatten(), ignore_index=2, label_smoothing=0.1)"},
    {"nll_loss",       {x, classes},        OP(nll_loss(a, b, {.reduction = Reduction::sum})), "F.nll_loss(a.flatten(0, 1), b.flatten(), reduction='sum')"},
    {"mse_loss",       {x, x},              OP(mse_loss(a, b)),        "F.mse_loss(a, b)"},
    {"binary_cross_entropy", {probability, probability}, OP(binary_cross_entropy(a, b)), "F.binary_cross_entropy(a, b)"},
    {"binary_cross_entropy_with_logits", {x, probability}, OP(binary_cross_entropy_with_logits(a, b)), "F.binary_cross_entropy_with_logits(a, b)"},
  };
  // clang-format on
}

#undef OP

}  // namespace fg::test
