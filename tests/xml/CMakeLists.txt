detent_test(xml SOURCES definitions_test.cpp errors_test.cpp fields_test.cpp input_test.cpp schema_test.cpp
            LIBRARIES detent::xml LibXml2::LibXml2)
