#pragma once

#include <string>
#include <string_view>

namespace shardtune {

/// Turns a stream into UTF-8. Its start decides: UTF-16, as Windows tools save it, or bytes to pass through.
class TextDecoder {
public:
    /// The result is valid until the next call.
    std::string_view decode(std::string_view bytes);

private:
    enum class Encoding { Undecided, Bytes, Utf16Little, Utf16Big };

    std::string_view detectEncoding(std::string_view bytes);
    void appendUnit(char32_t unit);

    Encoding m_encoding = Encoding::Undecided;
    std::string m_undecoded;
    char32_t m_highSurrogate = 0;
    std::string m_decoded;
};

} // namespace shardtune
