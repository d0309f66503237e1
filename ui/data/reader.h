#pragma once

#include "engine/store/schema.h"
#include "ui/common/background.h"

namespace shardtune::ui {

/// Queries off the UI thread, on a connection of their own. Each sees one moment of the database.
class Reader : public Background {
public:
    explicit Reader(const std::filesystem::path& file) : m_connection(std::make_shared<Connection>(Connection{file})) {}

    template <typename Query, typename Deliver>
    void read(Query query, Deliver deliver)
    {
        const auto work = [connection = m_connection, query = std::move(query)](const IsOvertaken&) {
            if (!connection->database) {
                connection->database = openDatabase(connection->file);
            }
            std::invoke_result_t<Query, Database&> result;
            connection->database->read([&] { result = query(*connection->database); });
            return result;
        };
        start(work, std::move(deliver));
    }

private:
    struct Connection {
        std::filesystem::path file;
        std::optional<Database> database;
    };

    std::shared_ptr<Connection> m_connection;
};

} // namespace shardtune::ui
