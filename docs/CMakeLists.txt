# Installs the manual, the man pages and the completions. None of them needs building.
file(GLOB pages CONFIGURE_DEPENDS *.md *.png)
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_DOCDIR}/docs)
install(FILES ../README.md ../CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES ../LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)
install(FILES completion/_pmutape DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

foreach(program pmutape-record pmutape-report)
  if(TARGET ${program})
    install(FILES man/${program}.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    install(FILES completion/pmutape.bash RENAME ${program}
            DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  endif()
endforeach()
