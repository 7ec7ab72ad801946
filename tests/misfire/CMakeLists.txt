detent_test(misfire SOURCES misfire_test.cpp LIBRARIES detent::misfire)
