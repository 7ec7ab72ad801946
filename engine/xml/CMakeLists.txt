detent_library(xml calendar_element.cpp errors.cpp grammar.cpp parser.cpp task_element.cpp tasks_file.cpp
               timer_element.cpp values.cpp)
target_link_libraries(detent_xml PUBLIC detent::store PRIVATE fmt::fmt LibXml2::LibXml2)
