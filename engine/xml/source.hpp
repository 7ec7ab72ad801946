#pragma once

#include <iconv.h>

#include <istream>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace detent::xml {

/// A file's bytes on their way to libxml2, which decodes nearly all files itself.
///
/// The exceptions are Shift_JIS, Johab and their kin. Their standards put a currency sign and an overline at
/// the bytes of `\` and `~`, and iconv follows the standards, while shells and the authors of commands do
/// not. Such a file is decoded here, with those two bytes kept.
class Source {
 public:
  explicit Source(std::istream& input);

  /// Whether the encoding that the file declares is not that of the bytes given.
  bool overrides_declaration() const { return has_byte_order_mark_ || decoder_; }

  /// Whether the encoding is one of those, under a name that cannot be decoded here.
  bool loses_backslashes() const { return loses_backslashes_; }

  /// Returns how many bytes it gave: none at the end, or where the text stops being decodable.
  std::size_t read(std::span<char> buffer);
  bool has_ended() const { return input_.eof() && raw_.empty() && ready_.empty(); }
  bool is_undecodable() const { return undecodable_; }

 private:
  /// What iconv gives for an ASCII character.
  struct Displaced {
    std::string sign;
    char ascii;
  };

  void read_block();
  void choose_decoder(const std::string& encoding);
  /// Decodes all the whole characters, and removes them from `bytes`.
  std::string decode(std::string& bytes);

  std::istream& input_;
  std::string raw_;
  std::string ready_;
  std::unique_ptr<void, int (*)(iconv_t)> decoder_{nullptr, iconv_close};
  std::vector<Displaced> displaced_;
  bool has_byte_order_mark_ = false;
  bool loses_backslashes_ = false;
  bool undecodable_ = false;
};

}  // namespace detent::xml
