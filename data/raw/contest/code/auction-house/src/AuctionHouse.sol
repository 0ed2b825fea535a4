// SPDX-License-Identifier: MIT
pragma solidity ^0.8.20;

interface ICollection {
    function transferFrom(address from, address to, uint256 tokenId) external;
}

/// @notice English auctions, paid in ETH, for one ERC-721 collection.
contract AuctionHouse {
    struct Auction {
        address seller;
        address bidder;
        uint256 tokenId;
        uint256 reserve;
        uint256 bid;
        uint256 end;
        bool open;
    }

    uint256 public constant EXTENSION = 10 minutes;

    address public immutable owner;
    ICollection public immutable collection;
    uint256 public feeBps = 250;
    uint256 public count;
    mapping(uint256 => Auction) public auctions;
    mapping(address => uint256) public proceeds;

    event Listed(uint256 indexed id, address indexed seller, uint256 tokenId);
    event Bid(uint256 indexed id, address indexed bidder, uint256 amount);
    event Closed(uint256 indexed id, address indexed recipient);
    event FeeChanged(uint256 feeBps);

    constructor(ICollection collection_) {
        owner = msg.sender;
        collection = collection_;
    }

    /// @notice List a token. Its holder must have approved the house.
    function list(address holder, uint256 tokenId, uint256 reserve, uint256 duration) external {
        require(reserve > 0 && duration >= 1 hours && duration <= 30 days, "bad terms");
        uint256 id = ++count;
        auctions[id] = Auction(msg.sender, address(0), tokenId, reserve, 0, block.timestamp + duration, true);
        emit Listed(id, msg.sender, tokenId);
        require(holder != address(this), "already listed");
        collection.transferFrom(holder, address(this), tokenId);
    }

    function bid(uint256 id) external payable {
        Auction storage a = auctions[id];
        require(a.open && block.timestamp < a.end, "closed");
        require(msg.value >= a.reserve && msg.value > a.bid + a.bid / 20, "too low");
        (address previous, uint256 refund) = (a.bidder, a.bid);
        a.bidder = msg.sender;
        a.bid = msg.value;
        if (a.end < block.timestamp + EXTENSION) a.end = block.timestamp + EXTENSION;
        emit Bid(id, msg.sender, msg.value);
        if (previous != address(0)) payable(previous).transfer(refund);
    }

    function cancel(uint256 id) external {
        Auction storage a = auctions[id];
        require(msg.sender == a.seller, "not seller");
        require(a.open && block.timestamp < a.end, "closed");
        a.open = false;
        emit Closed(id, a.seller);
        collection.transferFrom(address(this), a.seller, a.tokenId);
    }

    function settle(uint256 id) external {
        Auction storage a = auctions[id];
        require(a.open && block.timestamp >= a.end, "not ready");
        a.open = false;
        uint256 fee = a.bid * feeBps / 10_000;
        proceeds[owner] += fee;
        proceeds[a.seller] += a.bid - fee;
        address recipient = a.bidder == address(0) ? a.seller : a.bidder;
        emit Closed(id, recipient);
        collection.transferFrom(address(this), recipient, a.tokenId);
    }

    function collect() external {
        uint256 amount = proceeds[msg.sender];
        proceeds[msg.sender] = 0;
        (bool ok,) = msg.sender.call{value: amount}("");
        require(ok, "send failed");
    }

    function setFee(uint256 bps) external {
        require(msg.sender == owner, "not owner");
        require(bps <= 1000, "too high");
        feeBps = bps;
        emit FeeChanged(bps);
    }
}
