package parser

import "strconv"

// EventType is the type code in an event's header.
type EventType uint8

// The event types. Those from 160 up are MariaDB's.
const (
	EventStartV3               EventType = 1
	EventQuery                 EventType = 2
	EventStop                  EventType = 3
	EventRotate                EventType = 4
	EventIntVar                EventType = 5
	EventLoad                  EventType = 6
	EventCreateFile            EventType = 8
	EventAppendBlock           EventType = 9
	EventExecLoad              EventType = 10
	EventDeleteFile            EventType = 11
	EventNewLoad               EventType = 12
	EventRand                  EventType = 13
	EventUserVar               EventType = 14
	EventFormatDescription     EventType = 15
	EventXID                   EventType = 16
	EventBeginLoadQuery        EventType = 17
	EventExecuteLoadQuery      EventType = 18
	EventTableMap              EventType = 19
	EventWriteRowsV0           EventType = 20
	EventUpdateRowsV0          EventType = 21
	EventDeleteRowsV0          EventType = 22
	EventWriteRowsV1           EventType = 23
	EventUpdateRowsV1          EventType = 24
	EventDeleteRowsV1          EventType = 25
	EventIncident              EventType = 26
	EventHeartbeat             EventType = 27
	EventIgnorable             EventType = 28
	EventRowsQuery             EventType = 29
	EventWriteRows             EventType = 30
	EventUpdateRows            EventType = 31
	EventDeleteRows            EventType = 32
	EventGTID                  EventType = 33
	EventAnonymousGTID         EventType = 34
	EventPreviousGTIDs         EventType = 35
	EventTransactionContext    EventType = 36
	EventViewChange            EventType = 37
	EventXAPrepare             EventType = 38
	EventPartialUpdateRows     EventType = 39
	EventTransactionPayload    EventType = 40
	EventHeartbeatV2           EventType = 41
	EventTaggedGTID            EventType = 42
	EventPerconaEncryption     EventType = 159
	EventAnnotateRows          EventType = 160
	EventBinlogCheckpoint      EventType = 161
	EventMariaDBGTID           EventType = 162
	EventGTIDList              EventType = 163
	EventStartEncryption       EventType = 164
	EventQueryCompressed       EventType = 165
	EventWriteRowsCompressed1  EventType = 166
	EventUpdateRowsCompressed1 EventType = 167
	EventDeleteRowsCompressed1 EventType = 168
	EventWriteRowsCompressed   EventType = 169
	EventUpdateRowsCompressed  EventType = 170
	EventDeleteRowsCompressed  EventType = 171
)

var eventNames = [256]string{
	EventStartV3: "Start_v3", EventQuery: "Query", EventStop: "Stop", EventRotate: "Rotate", EventIntVar: "Intvar",
	EventLoad: "Load", EventCreateFile: "Create_file", EventAppendBlock: "Append_block", EventExecLoad: "Exec_load",
	EventDeleteFile: "Delete_file", EventNewLoad: "New_load", EventRand: "RAND", EventUserVar: "User var",
	EventFormatDescription: "Format_desc", EventXID: "Xid", EventBeginLoadQuery: "Begin_load_query",
	EventExecuteLoadQuery: "Execute_load_query", EventTableMap: "Table_map",
	EventWriteRowsV0: "Write_rows_event_old", EventUpdateRowsV0: "Update_rows_event_old", EventDeleteRowsV0: "Delete_rows_event_old",
	EventWriteRowsV1: "Write_rows_v1", EventUpdateRowsV1: "Update_rows_v1", EventDeleteRowsV1: "Delete_rows_v1",
	EventIncident: "Incident", EventHeartbeat: "Heartbeat", EventIgnorable: "Ignorable", EventRowsQuery: "Rows_query",
	EventWriteRows: "Write_rows", EventUpdateRows: "Update_rows", EventDeleteRows: "Delete_rows",
	EventGTID: "Gtid", EventAnonymousGTID: "Anonymous_Gtid", EventPreviousGTIDs: "Previous_gtids",
	EventTransactionContext: "Transaction_context", EventViewChange: "View_change", EventXAPrepare: "XA_prepare",
	EventPartialUpdateRows: "Update_rows_partial", EventTransactionPayload: "Transaction_payload",
	EventHeartbeatV2: "Heartbeat_v2", EventTaggedGTID: "Gtid_tagged", EventPerconaEncryption: "Start_5_7_encryption",
	EventAnnotateRows: "Annotate_rows", EventBinlogCheckpoint: "Binlog_checkpoint", EventMariaDBGTID: "Gtid",
	EventGTIDList: "Gtid_list", EventStartEncryption: "Start_encryption", EventQueryCompressed: "Query_compressed",
	EventWriteRowsCompressed1: "Write_rows_compressed_v1", EventUpdateRowsCompressed1: "Update_rows_compressed_v1",
	EventDeleteRowsCompressed1: "Delete_rows_compressed_v1", EventWriteRowsCompressed: "Write_rows_compressed",
	EventUpdateRowsCompressed: "Update_rows_compressed", EventDeleteRowsCompressed: "Delete_rows_compressed",
}

// String returns the name that SHOW BINLOG EVENTS uses.
func (t EventType) String() string {
	if name := eventNames[t]; name != "" {
		return name
	}
	return "Unknown_" + strconv.Itoa(int(t))
}

// IsRows reports whether [Event.Rows] decodes this type.
func (t EventType) IsRows() bool { return rowsLayouts[t].op != 0 }

// IsGroupStart reports whether [Event.GroupStart] decodes this type.
func (t EventType) IsGroupStart() bool {
	return t == EventGTID || t == EventAnonymousGTID || t == EventTaggedGTID || t == EventMariaDBGTID
}
