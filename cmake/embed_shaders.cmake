# Writes OUTPUT, a C++ file that maps each path under FOLDER to the file's text.
file(GLOB_RECURSE paths RELATIVE ${FOLDER} ${FOLDER}/*)
set(entries "")
foreach(path ${paths})
  file(READ ${FOLDER}/${path} text)
  string(APPEND entries "{\"${path}\", R\"glsl(${text})glsl\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"csrc/vulkan/compiler.h\"
const torch_ext::vulkan::ShaderFiles& torch_ext::vulkan::embedded_shaders() {
static const ShaderFiles files = {\n${entries}};
return files;
}\n")
