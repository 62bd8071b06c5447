// logits MODEL TEXT OUT [DEVICE]: writes a text's tokens and their logits, for `./run bench
// models`.
#include <iostream>

#include "fusegrad/fusegrad.h"

int main(int count, char** arguments) try {
  if (count < 4) throw fg::InputError("usage: logits MODEL TEXT OUT [DEVICE]");
  fg::LanguageModel model(fg::open_gpt(arguments[1]));
  model.place_on(fg::Device(count > 4 ? arguments[4] : "cpu"));
  const std::vector<int32_t> ids = model.tokenizer().encode(arguments[2]).ids;
  fg::write_model_file(arguments[3],
                       {{"ids", fg::Array({std::ssize(ids)}, ids)},
                        {"logits", model.analyze(ids, {.logits = true}).get().logits}});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
