detent_library(xml calendar_element.cpp errors.cpp field_elements.cpp grammar.cpp parser.cpp source.cpp
               task_element.cpp tasks_file.cpp timer_element.cpp values.cpp)
target_link_libraries(detent_xml PUBLIC detent::model PRIVATE fmt::fmt LibXml2::LibXml2)
