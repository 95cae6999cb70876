# A library whose debug information names its strings by index (DW_FORM_strx1), as clang's DWARF 5
# does. Valgrind 3.19 does not know the form, misreads what follows, and gives up.
	.data
	.byte 1
	.section .debug_abbrev,"",@progbits
	.byte 1, 0x11, 0        # a compile unit without children:
	.byte 0x25, 0x25        # producer, by index
	.byte 0x03, 0x25        # name, by index
	.byte 0x1b, 0x25        # folder, by index
	.byte 0x10, 0x17        # line table, by offset
	.byte 0, 0, 0
	.section .debug_info,"",@progbits
	.long 2f - 1f
1:	.short 5
	.byte 1, 8
	.long 0
	.byte 1
	.byte 0, 1, 2
	.long 0
2:
	.section .debug_line,"",@progbits
	.long 2f - 1f           # an empty line table
1:	.short 5
	.byte 8, 0
	.long 2f - 3f
3:	.byte 1, 1, 1, -5, 14, 1, 0, 0, 0, 0
2:
	.section .debug_str,"MS",@progbits,1
	.asciz "clang"
	.section .note.GNU-stack,"",@progbits
