#include "pack/pack_builder.hpp"

namespace rocm_ck::host::pack {

void PackFile::append(Bytes bytes) {
    file_.write(bytes);
    body_.add(bytes);
}

Frame PackFile::appendFrame(Bytes stored, std::uint64_t size) {
    const Frame frame{file_.size(), stored.size(), size, hash64(stored)};
    append(stored);
    return frame;
}

Header PackFile::appendRoot(const Root& root, std::uint32_t version) {
    Header header{};
    header.magic = kMagic;
    header.version = version;
    header.index_magic = kIndexMagic;
    header.index_version = kIndexVersion;
    header.root_offset = file_.size();
    append(encodeRoot(root, version));
    header.root_size = file_.size() - header.root_offset;
    return header;
}

void PackFile::finish(Header header, std::uint64_t frames) {
    const auto count = static_cast<std::uint32_t>(frames);
    body_.add(bytesOf(count));
    header.file_size = file_.size();
    header.body_checksum = body_.value();
    header.header_checksum = header.computeChecksum();
    file_.overwrite(0, cat(bytesOf(header), bytesOf(count)));
}

} // namespace rocm_ck::host::pack
