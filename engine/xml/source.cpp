#include "source.hpp"

#include <libxml/encoding.h>
#include <libxml/tree.h>
#include <detent/text.hpp>

#include <cerrno>
#include <cstdint>
#include <utility>

namespace detent::xml {
namespace {

/// Empty if the file does not start with a declaration that names one.
std::string declared_encoding(std::string_view head) {
  if (!head.starts_with("<?xml")) return "";
  const std::vector<std::string_view> pieces = split(head.substr(0, head.find('>')), "'\"");
  for (std::size_t i = 0; i + 1 < pieces.size(); i += 2) {
    if (pieces[i].contains("encoding")) return std::string(pieces[i + 1]);
  }
  return "";
}

bool is_displacing_sign(std::string_view text) {
  return text == "\u00a5" || text == "\u20a9" || text == "\u203e";
}

/// For the names that iconv lacks, libxml2 asks ICU, which has IBM's variants of those encodings.
bool libxml_displaces_backslash(const std::string& encoding) {
  const std::unique_ptr<xmlCharEncodingHandler, decltype(&xmlCharEncCloseFunc)> decoder(
      xmlFindCharEncodingHandler(encoding.c_str()), xmlCharEncCloseFunc);
  using Buffer = std::unique_ptr<xmlBuffer, decltype(&xmlBufferFree)>;
  const Buffer byte(xmlBufferCreate(), xmlBufferFree);
  const Buffer sign(xmlBufferCreate(), xmlBufferFree);
  return decoder && xmlBufferCCat(byte.get(), "\\") == 0 &&
         xmlCharEncInFunc(decoder.get(), sign.get(), byte.get()) > 0 &&
         is_displacing_sign(reinterpret_cast<const char*>(xmlBufferContent(sign.get())));
}

}  // namespace

Source::Source(std::istream& input) : input_(input) {
  read_block();
  // An editor that saves a file in another encoding adds the mark, and leaves the declaration as it was.
  has_byte_order_mark_ =
      raw_.starts_with("\xEF\xBB\xBF") || raw_.starts_with("\xFF\xFE") || raw_.starts_with("\xFE\xFF");
  if (const std::string encoding = declared_encoding(raw_); !encoding.empty()) choose_decoder(encoding);
}

std::size_t Source::read(std::span<char> buffer) {
  if (ready_.empty() && !undecodable_) {
    read_block();
    ready_ = decoder_ ? decode(raw_) : std::exchange(raw_, {});
    if (input_.eof() && !raw_.empty()) undecodable_ = true;
  }
  const std::size_t count = ready_.copy(buffer.data(), buffer.size());
  ready_.erase(0, count);
  return count;
}

void Source::read_block() {
  constexpr std::size_t block_bytes = 4000;  // As many as libxml2 asks for.
  const std::size_t kept = raw_.size();
  raw_.resize(kept + block_bytes);
  raw_.resize(kept + static_cast<std::size_t>(input_.read(&raw_[kept], block_bytes).gcount()));
}

void Source::choose_decoder(const std::string& encoding) {
  iconv_t decoder = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(decoder) == -1) {
    loses_backslashes_ = libxml_displaces_backslash(encoding);
    return;
  }
  decoder_.reset(decoder);
  for (const char ascii : {'\\', '~'}) {
    std::string byte(1, ascii);
    const std::string sign = decode(byte);
    if (is_displacing_sign(sign)) displaced_.push_back({sign, ascii});
  }
  undecodable_ = false;
  if (displaced_.empty()) decoder_.reset();
}

std::string Source::decode(std::string& bytes) {
  constexpr std::size_t most_growth = 4;
  std::string text(bytes.size() * most_growth, '\0');
  char* from = bytes.data();
  char* to = text.data();
  std::size_t from_left = bytes.size();
  std::size_t to_left = text.size();
  if (iconv(decoder_.get(), &from, &from_left, &to, &to_left) == static_cast<std::size_t>(-1)) {
    undecodable_ = errno != EINVAL;  // EINVAL is a character that goes on in the next block.
  }
  bytes.erase(0, bytes.size() - from_left);
  text.resize(text.size() - to_left);
  for (const auto& [sign, ascii] : displaced_) {
    for (auto at = text.find(sign); at != std::string::npos; at = text.find(sign, at)) {
      text.replace(at, sign.size(), 1, ascii);
    }
  }
  return text;
}

}  // namespace detent::xml
