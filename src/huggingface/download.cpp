// Fills Hugging Face's own cache, in its layout, so that Python's clients share the files:
//   models--OWNER--NAME/refs/main                 the commit
//                       blobs/ETAG                a file, which appears only once it is whole
//                       snapshots/COMMIT/FILE     a link to its blob
//                       .no_exist/COMMIT/FILE     known to be absent
#include <format>
#include <fstream>

#include "fusegrad/stored_gpt.h"
#include "fusegrad/table.h"
#include "huggingface/families.h"
#include "huggingface/folder.h"
#include "huggingface/http.h"
#include "io/files.h"
#include "io/text_reader.h"

namespace fg {
namespace huggingface {
namespace {

std::string environment(const char* name, std::string otherwise = "") {
  const char* const value = std::getenv(name);
  return value && *value != 0 ? value : std::move(otherwise);
}

std::string first_word_of(const std::filesystem::path& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

class Repository {
 public:
  Repository(std::string_view name, const std::function<void(const Download&)>& on_progress)
      : name_(name), on_progress_(on_progress) {
    const size_t slash = name.find('/');
    const std::string_view model = name.substr(slash + 1);
    if (!is_plain_name(name.substr(0, slash)) || !is_plain_name(model))
      throw InputError(std::format("'{:.80}' is not a model's name; write hf:OWNER/NAME", name));
    const std::string home = environment(
        "HF_HOME", environment("XDG_CACHE_HOME", environment("HOME") + "/.cache") + "/huggingface");
    token_ = environment("HF_TOKEN", first_word_of(home + "/token"));
    folder_ = std::filesystem::path(environment("HF_HUB_CACHE", home + "/hub")) /
              (slash == std::string_view::npos
                   ? std::format("models--{}", name)
                   : std::format("models--{}--{}", name.substr(0, slash), model));
    if (const std::string known = first_word_of(folder_ / "refs/main"); is_plain_name(known))
      commit_ = known;
  }

  std::filesystem::path snapshot() const { return folder_ / "snapshots" / commit_; }

  void require(const std::string& file) {
    if (fetch(file)) return;
    throw InputError(
        is_offline()
            ? std::format("hf:{}: {} is not in the cache, and HF_HUB_OFFLINE is set", name_, file)
            : std::format("hf:{}: the hub has no {} of such a model; check the name", name_, file));
  }

  /// Returns whether there is such a file.
  bool fetch(const std::string& file) {
    if (!commit_.empty() && exists(snapshot() / file)) return true;
    if (is_offline() || (!commit_.empty() && exists(absence_mark(file)))) return false;
    const Response about = http_get(address(file), token_);
    if (about.status == 404) {
      if (!commit_.empty()) write_text(with_parents(absence_mark(file)), "");
      return false;
    }
    require_success(about, file);
    const std::string commit = commit_.empty() ? about.header("x-repo-commit") : commit_;
    std::string tag =
        about.header(about.headers.contains("x-linked-etag") ? "x-linked-etag" : "etag");
    std::erase(tag.erase(0, tag.starts_with("W/") ? 2 : 0), '"');
    if (!is_plain_name(commit) || !is_plain_name(tag))
      throw Error(std::format("{} does not answer as Hugging Face's hub does", address(file)));

    const std::filesystem::path blob = with_parents(folder_ / "blobs" / tag);
    const std::string size =
        about.header(about.headers.contains("x-linked-size") ? "x-linked-size" : "content-length");
    if (!exists(blob))
      download(file, blob,
               static_cast<int64_t>(std::clamp(parse_number(size).value_or(-1), -1.0, 1e15)));
    if (std::exchange(commit_, commit).empty())
      write_text(with_parents(folder_ / "refs/main"), commit);
    std::error_code raced;
    remove(snapshot() / file, raced);  // a link whose blob is gone
    create_symlink(std::filesystem::path("../../blobs") / tag, with_parents(snapshot() / file),
                   raced);
    return true;
  }

 private:
  static bool is_offline() { return parse_number(environment("HF_HUB_OFFLINE")).value_or(0) != 0; }

  static std::filesystem::path with_parents(std::filesystem::path path) {
    std::error_code fault;
    create_directories(path.parent_path(), fault);
    if (fault)
      throw InputError(std::format("cannot make {}: {}; set HF_HOME to another folder",
                                   path.parent_path().string(), fault.message()));
    return path;
  }

  std::filesystem::path absence_mark(const std::string& file) const {
    return folder_ / ".no_exist" / commit_ / file;
  }

  std::string address(const std::string& file) const {
    std::string hub = environment("HF_ENDPOINT", "https://huggingface.co");
    if (hub.ends_with('/')) hub.pop_back();
    return std::format("{}/{}/resolve/{}/{}", hub, name_, commit_.empty() ? "main" : commit_, file);
  }

  void require_success(const Response& response, const std::string& file) const {
    if (response.status == 401 || response.status == 403)
      throw InputError(
          std::format("hf:{}: there is no such model, or it needs a token in HF_TOKEN (status {})",
                      name_, response.status));
    if (response.status != 200)
      throw Error(std::format("cannot download {}: status {}", address(file), response.status));
  }

  /// A large file's tag is its SHA-256.
  void download(const std::string& file, const std::filesystem::path& blob, int64_t size) const {
    AtomicFile draft(blob);
    Sha256 digest;
    Download progress{file, 0, size};
    require_success(
        http_get(address(file), token_,
                 [&](std::string_view bytes) {
                   draft.write(std::as_bytes(std::span(bytes)));
                   digest.add(bytes);
                   progress.bytes += std::ssize(bytes);
                   if (!file.ends_with(".safetensors"))
                     require_settings_within_limit(address(file), std::max(progress.bytes, size));
                   if (size >= 0 && progress.bytes > size)
                     throw Error(std::format("{} is longer than it was said to be", address(file)));
                   if (on_progress_) on_progress_(progress);
                 }),
        file);
    const std::string tag = blob.filename().string();
    if ((size >= 0 && progress.bytes != size) || (tag.size() == 64 && digest.finish() != tag))
      throw Error(std::format("{} arrived damaged, and was not kept; try again", address(file)));
    draft.commit();
  }

  std::string name_, token_, commit_;
  std::filesystem::path folder_;
  const std::function<void(const Download&)>& on_progress_;
};

}  // namespace
}  // namespace huggingface

std::filesystem::path download_model(std::string_view repository,
                                     const std::function<void(const Download&)>& on_progress) {
  using namespace huggingface;
  Repository model(repository, on_progress);
  model.require(config_file);
  // So that a model which cannot be run is refused before its weights are downloaded.
  const Json config = read_json(model.snapshot() / config_file);
  try {
    read_config(config);
  } catch (const InputError&) {
    rethrow_at(std::format("hf:{}", repository));
  }
  model.require(tokenizer_file);
  for (const char* file : {tokenizer_config_file, template_file}) model.fetch(file);
  if (model.fetch(weights_file)) return model.snapshot();
  if (!model.fetch(index_file)) model.require(weights_file);
  for (const std::string& shard : shard_names(model.snapshot() / index_file)) model.require(shard);
  return model.snapshot();
}

}  // namespace fg
