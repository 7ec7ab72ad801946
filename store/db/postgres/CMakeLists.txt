find_package(PostgreSQL 14 REQUIRED)

detent_library(postgres address.cpp batch.cpp postgres_connection.cpp postgres_database.cpp postgres_dialect.cpp
               wire.cpp)
target_link_libraries(detent_postgres PUBLIC detent::store PRIVATE fmt::fmt PostgreSQL::PostgreSQL)
