# cmake -DOUTPUT=FILE -DFOLDER=FOLDER -P embed.cmake: writes the C++ behind src/report/assets.h.
file(GLOB files RELATIVE ${FOLDER} ${FOLDER}/*)
set(entries "")
foreach(name ${files})
  file(READ ${FOLDER}/${name} content)
  string(APPEND entries "      {\"${name}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"report/assets.h\"

const std::map<std::string, std::string_view>& martsync::assets() {
  static const std::map<std::string, std::string_view> files{
${entries}  };
  return files;
}
")
