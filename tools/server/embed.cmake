# cmake -DOUTPUT=embedded.cpp -DFILES=a;b -P embed.cmake writes the source that defines `embedded_file`.
set(source "#include \"server/embedded.hpp\"\n\nusing namespace std::literals;\n\n")
string(APPEND source "std::optional<std::string_view> detent::server::embedded_file(std::string_view path) {\n")
foreach(name ${FILES})
  file(READ ${name} text)
  string(APPEND source "  if (path == \"${name}\") return R\"embedded(${text})embedded\"sv;\n")
endforeach()
file(WRITE ${OUTPUT} "${source}  return std::nullopt;\n}\n")
