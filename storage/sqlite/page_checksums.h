#pragma once

namespace etwlens::sqlite {

// SQLite checks nothing that it reads, so a flipped bit would be a wrong answer. Each page of a stored file therefore
// ends with the CRC-32 of the rest, started from the page's number, in bytes that SQLite is told to leave alone.
constexpr int kPageChecksumBytes = 4;

// The name of a VFS that adds the checksums on writing, and fails a read with SQLITE_CORRUPT where one does not fit.
const char* checksum_vfs();

}  // namespace etwlens::sqlite
