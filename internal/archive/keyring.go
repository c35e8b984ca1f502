package archive

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"os"

	"github.com/binlog2kafka/binlog2kafka/internal/storage"
)

// readKeyring returns the keys by id, from the file of MySQL's keyring_file plugin or of its component_keyring_file.
func readKeyring(path string) (map[string][]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, storage.SetupErrorf("source.keyring: %v", err)
	}
	keys, ok := parsePluginKeyring(text)
	if !ok {
		keys, ok = parseComponentKeyring(text)
	}
	if !ok {
		return nil, storage.SetupErrorf("source.keyring: %s is not the data file of keyring_file or component_keyring_file", path)
	}
	return keys, nil
}

func parseComponentKeyring(text []byte) (map[string][]byte, bool) {
	var file struct {
		Elements []struct {
			ID   string `json:"data_id"`
			Data string `json:"data"`
		} `json:"elements"`
	}
	if json.Unmarshal(text, &file) != nil || file.Elements == nil {
		return nil, false
	}
	keys := map[string][]byte{}
	for _, element := range file.Elements {
		key, err := hex.DecodeString(element.Data)
		if err != nil {
			return nil, false
		}
		keys[element.ID] = key
	}
	return keys, true
}

// parsePluginKeyring reads entries up to the word EOF. Keys are stored XORed with a fixed text.
//
//	| size 8 | lengths of id, type, user and key, 8 each | id | type | user | key | padding |
func parsePluginKeyring(text []byte) (map[string][]byte, bool) {
	const header, versionSize, lengthsSize, obfuscation = "Keyring file version:", 3, 5 * 8, "*305=Ljt0*!@$Hnm(*-9-w;:"
	rest, ok := bytes.CutPrefix(text, []byte(header))
	if !ok || len(rest) < versionSize {
		return nil, false
	}
	keys := map[string][]byte{}
	for rest = rest[versionSize:]; !bytes.HasPrefix(rest, []byte("EOF")); {
		if len(rest) < lengthsSize {
			return nil, false
		}
		size := binary.LittleEndian.Uint64(rest)
		if size < lengthsSize || size > uint64(len(rest)) {
			return nil, false
		}
		var fields [4][]byte
		entry := rest[lengthsSize:size]
		for i := range fields {
			length := binary.LittleEndian.Uint64(rest[8+8*i:])
			if length > uint64(len(entry)) {
				return nil, false
			}
			fields[i], entry = entry[:length], entry[length:]
		}
		key := bytes.Clone(fields[3])
		for i := range key {
			key[i] ^= obfuscation[i%len(obfuscation)]
		}
		keys[string(fields[0])], rest = key, rest[size:]
	}
	return keys, true
}
