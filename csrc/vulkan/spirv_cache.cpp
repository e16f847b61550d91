#include "csrc/vulkan/spirv_cache.h"

#include <glslang/Public/ShaderLang.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "csrc/vulkan/system.h"

namespace torch_ext::vulkan {
namespace {

// A key's hash chooses its file, and a later key replaces it, so the folder needs no cleaning.
constexpr size_t kFiles = 2048;
constexpr size_t kLargestFile = size_t{256} << 10;

std::string hash_of(std::string_view bytes) {
  return std::to_string(std::hash<std::string_view>{}(bytes)) + '\n';
}

std::string joined(const ShaderFiles& files) {
  std::string text;
  for (const auto& [name, contents] : files) text.append(name + '\0').append(contents + '\0');
  return text;
}

// What all of this build's results depend on.
std::string build_key() {
  const glslang::Version version = glslang::GetVersion();
  std::ostringstream key;
  key << version.major << '.' << version.minor << '.' << version.patch << '\n';
  return key.str() + hash_of(joined(embedded_shaders()));
}

// A file holds the hash of the rest, the key and the code. The hash also finds two writers' mix.
std::vector<uint32_t> read(const std::filesystem::path& path, const std::string& key) {
  std::ifstream file(path, std::ios::binary);
  std::string hash, rest(kLargestFile, '\0');
  std::getline(file, hash);
  rest.resize(file.read(rest.data(), std::ssize(rest)).gcount());
  if (hash + '\n' != hash_of(rest) || !rest.starts_with(key)) return {};
  std::vector<uint32_t> spirv((rest.size() - key.size()) / sizeof(uint32_t));
  std::memcpy(spirv.data(), rest.data() + key.size(), spirv.size() * sizeof(uint32_t));
  return spirv;
}

void write(const std::filesystem::path& path, std::string key, const std::vector<uint32_t>& spirv) {
  const std::string& rest =
      key.append(reinterpret_cast<const char*>(spirv.data()), spirv.size() * sizeof(uint32_t));
  if (rest.size() > kLargestFile) return;
  std::error_code ignored;
  if (std::filesystem::create_directories(path.parent_path(), ignored)) {
    // Users' own shaders will be in there.
    std::filesystem::permissions(path.parent_path(), std::filesystem::perms::owner_all, ignored);
  }
  std::ofstream(path, std::ios::binary) << hash_of(rest) << rest;
}

}  // namespace

std::vector<uint32_t> cached_spirv(const std::string& source, const ShaderFiles& generated) {
  static const std::string build = build_key();
  const std::filesystem::path folder = cache_folder();
  if (folder.empty()) return compile_glsl(source, generated, DebugInfo::None);
  const std::string text = source + '\0' + joined(generated);
  const std::string key = build + std::to_string(text.size()) + '\n' + text;
  const auto path = folder / "torch_ext" / std::to_string(std::hash<std::string>{}(key) % kFiles);
  std::vector<uint32_t> spirv = read(path, key);
  if (!spirv.empty()) return spirv;
  spirv = compile_glsl(source, generated, DebugInfo::None);
  write(path, key, spirv);
  return spirv;
}

}  // namespace torch_ext::vulkan
