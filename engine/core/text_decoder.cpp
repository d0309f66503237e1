#include "engine/core/text_decoder.h"

#include <utility>

namespace shardtune {
namespace {

void appendUtf8(std::string& text, char32_t point)
{
    if (point < 0x80) {
        text += static_cast<char>(point);
        return;
    }
    const unsigned continuations = point < 0x800 ? 1 : (point < 0x10000 ? 2 : 3);
    const unsigned leadMark = 0xFF80U >> continuations;
    text += static_cast<char>(leadMark | (point >> (6 * continuations)));
    for (unsigned left = continuations; left > 0; --left) {
        text += static_cast<char>(0x80U | ((point >> (6 * (left - 1))) & 0x3FU));
    }
}

} // namespace

std::string_view TextDecoder::detectEncoding(std::string_view bytes)
{
    if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
        m_encoding = bytes.front() == '\xFF' ? Encoding::Utf16Little : Encoding::Utf16Big;
        return bytes.substr(2);
    }
    // Without a mark, UTF-16 shows as a zero beside each ASCII character.
    const auto zerosFrom = [&](std::size_t first) {
        return bytes.size() >= 4 && bytes[first] == 0 && bytes[first + 2] == 0 && bytes[1 - first] != 0 &&
               bytes[3 - first] != 0;
    };
    if (zerosFrom(0) || zerosFrom(1)) {
        m_encoding = zerosFrom(1) ? Encoding::Utf16Little : Encoding::Utf16Big;
        return bytes;
    }
    m_encoding = Encoding::Bytes;
    return bytes.starts_with("\xEF\xBB\xBF") ? bytes.substr(3) : bytes;
}

void TextDecoder::appendUnit(char32_t unit)
{
    const char32_t high = std::exchange(m_highSurrogate, 0);
    if (unit >= 0xD800 && unit < 0xDC00) {
        m_highSurrogate = unit;
    } else if (unit >= 0xDC00 && unit < 0xE000) {
        appendUtf8(m_decoded, high != 0 ? 0x10000 + ((high - 0xD800) << 10U) + (unit - 0xDC00) : 0xFFFD);
    } else {
        appendUtf8(m_decoded, unit);
    }
}

std::string_view TextDecoder::decode(std::string_view bytes)
{
    if (m_encoding == Encoding::Undecided && !bytes.empty()) {
        bytes = detectEncoding(bytes);
    }
    if (m_encoding == Encoding::Bytes) {
        return bytes;
    }

    m_decoded.clear();
    m_undecoded += bytes;
    const std::size_t highByte = m_encoding == Encoding::Utf16Little ? 1 : 0;
    std::size_t at = 0;
    for (; at + 1 < m_undecoded.size(); at += 2) {
        const auto high = static_cast<unsigned char>(m_undecoded[at + highByte]);
        const auto low = static_cast<unsigned char>(m_undecoded[at + 1 - highByte]);
        appendUnit(high * 256U + low);
    }
    m_undecoded.erase(0, at);
    return m_decoded;
}

} // namespace shardtune
