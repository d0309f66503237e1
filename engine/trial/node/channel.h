#pragma once

#include "engine/core/file_descriptor.h"
#include "engine/trial/node/messages.h"

namespace shardtune {

struct Message {
    MessageKind kind;
    int subject = 0;
    std::string body;
};

/// Messages over a pair of pipes, which may equally be those of `ssh` or `srun`.
/// Each is a line "KIND SUBJECT LENGTH" and then that many bytes. SIGPIPE must be ignored.
class Channel {
public:
    Channel(FileDescriptor input, FileDescriptor output);

    /// Does nothing once the other side has gone.
    void send(MessageKind kind, int subject = 0, std::string_view body = {});
    /// The whole messages that have arrived. Never waits. Throws Error on anything else in the stream.
    std::vector<Message> receive();

    /// False once the other side has closed its end and everything before that was received.
    bool isOpen() const { return m_input.isOpen(); }
    int inputDescriptor() const { return m_input.get(); }

private:
    FileDescriptor m_input;
    FileDescriptor m_output;
    std::string m_received;
};

} // namespace shardtune
